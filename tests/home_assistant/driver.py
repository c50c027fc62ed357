"""Runs Home Assistant under its own Python. Each line in is a question, and each out an answer."""

import asyncio
import json
import sys

from homeassistant import bootstrap, runner
from homeassistant.helpers import device_registry, entity_registry


async def main(folder, port):
    hass = await bootstrap.async_setup_hass(runner.RuntimeConfig(folder, log_no_color=True))
    await hass.async_start()
    flows, visits = hass.config_entries.flow, []
    flow = await flows.async_init("mqtt", context={"source": "user"})
    if flow["type"] == "menu":
        await flows.async_configure(flow["flow_id"], {"next_step_id": "broker"})
    no_certificates = {"set_client_cert": False, "set_ca_cert": "off"}
    answers = {"broker": "127.0.0.1", "port": int(port), "other_settings": no_certificates}
    made = await flows.async_configure(flow["flow_id"], answers)
    assert made["type"] == "create_entry", made

    def changed(event):
        if event.data["entity_id"].startswith("event.") and (state := event.data["new_state"]):
            visits.extend([dict(state.attributes)] * bool(state.attributes.get("event_type")))

    hass.bus.async_listen("state_changed", changed)
    while line := await asyncio.to_thread(sys.stdin.readline):
        if line.startswith("button."):
            await hass.services.async_call("button", "press", {"entity_id": line.strip()}, True)
        own = [e for e in entity_registry.async_get(hass).entities.values() if e.platform == "mqtt"]
        states = {e.entity_id: (state := hass.states.get(e.entity_id)) and state.state for e in own}
        devices = {device_registry.async_get(hass).async_get(e.device_id).name for e in own}
        answer = {"states": states, "visits": visits, "devices": [*devices]}
        print(f"ANSWER {json.dumps(answer)}", flush=True)
    await hass.async_stop()


asyncio.run(main(*sys.argv[1:]))
