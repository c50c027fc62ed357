"""What Home Assistant needs to be told to show the camera as a device."""

import json
from collections.abc import Sequence
from typing import get_args

from ..live.status import InView
from ..tracking.events import EventKind

STATUS_TOPIC = "homeassistant/status"
PRESS = "PRESS"
"""What its button sends."""
_LONGEST_STATE = 255


def discovery(device: str, topic: str, commands: bool) -> dict[str, str]:
    """Payloads by topic. An empty one removes its entity."""
    state = {"state_topic": f"{topic}/state"}
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("sensor", "In view"): {
            **state,
            "value_template": "{{ value_json.in_view }}",
            "json_attributes_topic": f"{topic}/state",
            "icon": "mdi:eye",
        },
        ("binary_sensor", "Camera"): {
            **state,
            "value_template": "{{ 'ON' if value_json.camera else 'OFF' }}",
            "device_class": "connectivity",
        },
        ("event", "Visit"): {
            "state_topic": f"{topic}/events",
            "event_types": get_args(EventKind),
            "value_template": "{{ dict(value_json, event_type=value_json.event) | tojson }}",
        },
        ("button", "Enrol"): {"command_topic": f"{topic}/enrol", "payload_press": PRESS},
    }
    payloads = {}
    for (component, name), own in entities.items():
        key = name.lower().replace(" ", "_")
        config = {
            "name": name,
            "unique_id": f"edge-fewshot-{device}-{key}",
            "availability_topic": f"{topic}/availability",
            "device": {
                "identifiers": [f"edge-fewshot-{device}"],
                "name": device,
                "model": "edge-fewshot",
            },
            **own,
        }
        wanted = commands or component != "button"
        payloads[f"homeassistant/{component}/{device}/{key}/config"] = json.dumps(config) * wanted
    return payloads


def state(subjects: Sequence[InView], camera: bool) -> str:
    labels = sorted(subject.label for subject in subjects if subject.label)
    unknown = sum(bool(subject.track and not subject.label) for subject in subjects)
    # "unknown" alone is Home Assistant's own word for a sensor that has no value.
    shown = ", ".join([*labels, *["unknown subject"] * unknown]) or "nothing"
    return json.dumps(
        {"in_view": shown[:_LONGEST_STATE], "labels": labels, "unknown": unknown, "camera": camera}
    )
