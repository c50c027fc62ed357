"""What Home Assistant needs to be told to show the camera as a device."""

import json
from collections.abc import Sequence
from typing import get_args

from ..gallery.records import ClassInfo
from ..live.status import InView
from ..tracking.events import EventKind

STATUS_TOPIC = "homeassistant/status"
PRESS = "PRESS"
"""What its button sends."""
MOST_SENSORS = 200
"""This many classes get a sensor of their own."""
_LONGEST_STATE = 255


def discovery(
    device: str, topic: str, commands: bool, classes: Sequence[ClassInfo], pictures: bool
) -> dict[str, str]:
    """Payloads by topic. An empty one removes its entity."""
    state = {"state_topic": f"{topic}/state"}
    total = {
        "state_topic": f"{topic}/totals",
        "state_class": "total",
        "last_reset_value_template": "{{ value_json.since }}",
        "icon": "mdi:counter",
    }
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("sensor", "in_view"): {
            **state,
            "value_template": "{{ value_json.in_view }}",
            "json_attributes_topic": f"{topic}/state",
            "icon": "mdi:eye",
        },
        ("binary_sensor", "camera"): {
            **state,
            "value_template": "{{ 'ON' if value_json.camera else 'OFF' }}",
            "device_class": "connectivity",
        },
        ("event", "visit"): {
            "state_topic": f"{topic}/events",
            "event_types": get_args(EventKind),
            "value_template": "{{ dict(value_json, event_type=value_json.event) | tojson }}",
        },
        ("button", "enrol"): {"command_topic": f"{topic}/enrol", "payload_press": PRESS},
        ("image", "last_visit"): {"image_topic": f"{topic}/picture", "content_type": "image/jpeg"},
        ("sensor", "total"): {**total, "value_template": "{{ value_json.total }}"},
        ("sensor", "total_unknown"): {**total, "value_template": "{{ value_json.unknown }}"},
    }
    # An id from another's store must not become part of a topic or a template unchecked.
    for known in [c for c in classes if c.id.isascii() and c.id.isalnum()][:MOST_SENSORS]:
        own = f"value_json.classes | selectattr('class_id', 'eq', '{known.id}')"
        template = f"{{{{ {own} | sum(attribute='count') }}}}"
        named = {"name": f"Total {known.label}", "value_template": template}
        entities["sensor", f"total_{known.id}"] = {**total, **named}
    payloads = {}
    for (component, key), config in entities.items():
        common = {
            "name": key.replace("_", " ").capitalize(),
            "unique_id": f"edge-fewshot-{device}-{key}",
            "availability_topic": f"{topic}/availability",
            "device": {
                "identifiers": [f"edge-fewshot-{device}"],
                "name": device,
                "model": "edge-fewshot",
            },
        }
        wanted = {"button": commands, "image": pictures}.get(component, True)
        payload = json.dumps(common | config) * wanted
        payloads[f"homeassistant/{component}/{device}/{key}/config"] = payload
    return payloads


def sensors_of(device: str) -> str:
    """A filter for the topics of its sensors."""
    return f"homeassistant/sensor/{device}/+/config"


def is_own_total(payload: bytes, device: str) -> bool:
    """Whether that announces a class's sensor of this device."""
    return f'"edge-fewshot-{device}-total_'.encode() in payload


def state(subjects: Sequence[InView], camera: bool) -> str:
    labels = sorted(subject.label for subject in subjects if subject.label)
    unknown = sum(bool(subject.track and not subject.label) for subject in subjects)
    # "unknown" alone is Home Assistant's own word for a sensor that has no value.
    shown = ", ".join([*labels, *["unknown subject"] * unknown]) or "nothing"
    return json.dumps(
        {"in_view": shown[:_LONGEST_STATE], "labels": labels, "unknown": unknown, "camera": camera}
    )
