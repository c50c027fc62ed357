"""Devices that share their classes through a real broker."""

import os
import zlib
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import cache

import pytest

from edge_fewshot import Recognizer
from edge_fewshot.broker import Broker, Connection
from edge_fewshot.errors import InputError
from edge_fewshot.sync import exchange, syncing
from edge_fewshot.sync.link import Group, Link
from edge_fewshot.sync.sealing import Seal, StrangeMessageError
from network import Mosquitto
from support import (
    JUICE,
    MILK,
    MUG,
    TEA,
    Running,
    cli,
    client_of,
    endured,
    labels_in,
    program,
    wait_for,
)

KEY = "five words that nobody guesses"
made_once = cache(Seal)


class Shop(ExitStack):
    def __init__(self, folder):
        super().__init__()
        program("mosquitto")
        self.folder, self.broker = folder, self.enter_context(closing(Mosquitto()))

    def open(self, name, **options):
        return self.enter_context(Recognizer.open(self.folder / f"{name}.db", **options))

    def sync(self, device, key=KEY):
        sync = syncing.Sync(
            device.cache, Group.parse(self.broker.address), key, device.store.path.stem
        )
        self.callback(sync.close)
        return sync

    def catch_up(self, device):
        with closing(sync := self.sync(device)):
            wait_for(lambda: not sync.status.behind)

    def retained(self):
        heard = []
        with closing(Connection(Broker.parse(self.broker.address), heard.append)) as connection:
            connection.subscribe(["#"])
            connection.publish("end", "end", 1)
            wait_for(lambda: any(message.topic == "end" for message in heard))
        return {message.topic: message.payload for message in heard if message.retain}

    def publish(self, messages):
        with closing(Connection(Broker.parse(self.broker.address), print)) as connection:
            for topic, payload in sorted(messages.items()):
                connection.publish(topic, payload, 1, retain=True).wait_for_publish()

    def opened(self):
        """All that the broker holds, as a device can read it."""
        seal = made_once(KEY, "default", False)
        opened = {topic: seal.opened(topic, sealed) for topic, sealed in self.retained().items()}
        return b"".join(
            zlib.decompress(content) if "/record/" in topic or "/batch/" in topic else content
            for topic, content in opened.items()
        )


@pytest.fixture
def net(tmp_path, monkeypatch):
    monkeypatch.setattr(syncing, "Seal", made_once)
    with Shop(tmp_path) as shop:
        yield shop


def held(device):
    return [
        (known.label, known.snaps, dict(known.details), known.expires) for known in device.classes()
    ]


def jpeg_of(device, label):
    """Bytes from the middle of one of its pictures."""
    jpeg = device.store.picture(device.store.snap_ids(device.store.get(label).id)[0]).jpeg
    return jpeg[len(jpeg) // 2 :][:40]


def test_the_commands_teach_and_forget_on_both_devices(net, shop, photos, tmp_path):
    other, environment = tmp_path / "other.db", os.environ | {"EDGE_FEWSHOT_SYNC_KEY": KEY}
    common = ("--sync", net.broker.address, "--store")
    assert "sync-key" in cli("run", "--no-camera", *common, shop, code=2).stderr
    with (
        Running("--no-camera", "--name", "office", *common, shop, env=environment),
        Running(
            "--no-camera", "--name", "till", "--web", 0, *common, other, env=environment
        ) as till,
    ):
        ask, photo = client_of(till), (photos / JUICE / "5.jpg").read_bytes()
        cli("enrol", JUICE, photos / JUICE, "--store", shop)
        wait_for(lambda: ask("POST", "classify", data=photo).json()["matches"][0]["label"] == JUICE)
        wait_for(lambda: 'device_behind{device="office"} 0.0' in ask("GET", "../metrics").text)
        doctor = cli("doctor", "--source", "demo", *common, other, env=environment)
        assert "office: last heard" in doctor.stdout
        picture = jpeg_of(net.open("shop"), JUICE)
        assert all(part in net.opened() for part in (JUICE.encode(), picture))
        seen = b"".join(topic.encode() + text for topic, text in net.retained().items())
        assert not any(part in seen for part in (JUICE.encode(), picture, b"office"))
        ask("DELETE", "classes", params={"label": JUICE})
        wait_for(lambda: not any(part in net.opened() for part in (JUICE.encode(), picture)))
        wait_for(lambda: picture not in shop.read_bytes())
    assert labels_in(shop) == labels_in(other) == [MUG, MILK, TEA]


def test_every_kind_of_change_reaches_a_device_with_another_model_that_was_off(
    net, recognizer, photos
):
    other = net.open("other", model="mobilenetv3")
    for device in (recognizer, other):
        net.catch_up(device)
    recognizer.rename(MUG, "x")
    recognizer.rename(TEA, MUG)
    recognizer.rename("x", TEA)
    recognizer.set_details(MILK, {"SKU": "007"})
    recognizer.expire(MILK, timedelta(days=1))
    other.correct(photos / JUICE / "0.jpg", None)
    other.enrol("carton", photos / MILK / "5.jpg")
    other.join("carton", MILK)
    for device in (recognizer, other, recognizer):
        net.catch_up(device)
    assert held(other) == held(recognizer)
    assert [row[:3] for row in held(other)] == [
        (TEA, 4, {}),
        (MILK, 5, {"SKU": "007"}),
        (MUG, 4, {}),
    ]
    assert other.classify(photos / MUG / "5.jpg")[0].label == TEA
    assert recognizer.store.find(None).snaps == 1


def test_a_sender_that_dies_between_two_swapped_names_joins_no_classes(
    net, recognizer, monkeypatch
):
    other = net.open("other")
    for device in (recognizer, other):
        net.catch_up(device)
    for old, new in ((MUG, "x"), (TEA, MUG), ("x", TEA)):
        recognizer.rename(old, new)
    retain = Link.retain

    def dying(link, kind, *rest):
        retain(link, kind, *rest)
        if kind == "record":
            link.settle()
            raise InputError("It has died.")

    with monkeypatch.context() as patch:
        patch.setattr(Link, "retain", dying)
        with closing(sync := net.sync(recognizer)):
            wait_for(lambda: "died" in sync.status.problem)
    monkeypatch.setattr(exchange, "_ABANDONED_S", 0.2)
    net.catch_up(other)
    assert held(other) == held(recognizer)
    assert not any("/batch/" in topic for topic in net.retained())


def test_old_messages_a_restore_and_an_emptied_broker_bring_nothing_back(net, recognizer, tmp_path):
    recognizer.backup(tmp_path / "before.db")
    picture, sync = jpeg_of(recognizer, MUG), net.sync(recognizer)
    wait_for(lambda: not sync.status.behind)
    old = net.retained()
    recognizer.forget(MUG)

    def clean():
        return not any(part in net.opened() for part in (MUG.encode(), picture))

    wait_for(clean)
    net.publish(old)
    wait_for(clean)
    recognizer.restore(tmp_path / "before.db")
    wait_for(lambda: not recognizer.store.find(MUG))
    net.broker.close()
    net.broker.start()
    net.sync(new := net.open("new"))
    wait_for(lambda: [row[:2] for row in held(new)] == [(MILK, 4), (TEA, 4)])
    assert held(recognizer) == held(new)


@pytest.mark.parametrize("clock_s", [0, -400 * 86_400], ids=["right", "a year slow"])
def test_an_expiry_erases_on_the_broker_and_on_a_device_whatever_its_clock(
    net, recognizer, later, clock_s
):
    recognizer.expire(MUG, timedelta(hours=1))
    picture, other = jpeg_of(recognizer, MUG), net.open("other")
    for device in (recognizer, other):
        net.catch_up(device)
    later(2)
    recognizer.cache.refresh()
    net.catch_up(recognizer)
    assert not any(part in net.opened() for part in (MUG.encode(), picture))
    later(clock_s / 3600)
    other.cache.refresh()
    net.catch_up(other)
    assert not any(
        part in other.store.path.read_bytes() + net.opened() for part in (MUG.encode(), picture)
    )


@pytest.mark.parametrize(
    ("key", "model", "said"),
    [("another", "resnet18", "different passphrase"), (KEY, "faces", "holds people")],
)
def test_a_device_that_does_not_belong_is_told_and_changes_nothing(
    net, recognizer, key, model, said
):
    net.catch_up(recognizer)
    before, stranger = net.retained(), net.open("stranger", model=model)
    sync = net.sync(stranger, key)
    wait_for(lambda: said in sync.status.problem)
    assert (net.retained(), stranger.classes()) == (before, [])


def test_a_slip_in_the_first_devices_passphrase_leaves_nothing_behind(net, recognizer):
    with closing(sync := net.sync(recognizer, "a slip")):
        wait_for(lambda: not sync.status.behind)
    for device in (recognizer, other := net.open("other")):
        net.catch_up(device)
    assert held(other) == held(recognizer)
    assert MUG.encode() in net.opened()  # which fails on anything under other keys


def test_a_fast_clock_costs_no_other_device_its_class(net, recognizer, later):
    other = net.open("other")
    recognizer.expire(MUG, timedelta(hours=1))
    for device in (recognizer, other):
        net.catch_up(device)
    later(24)
    other.cache.refresh()
    net.catch_up(other)
    later(-24)
    for device in (recognizer, other):
        net.catch_up(device)
    assert held(other) == held(recognizer)
    assert other.store.find(MUG)


@pytest.mark.parametrize(
    "limit", [pytest.param("max_packet_size", marks=pytest.mark.slow), "message_size_limit"]
)
def test_a_brokers_size_limit_is_named_and_holds_up_no_forget(net, recognizer, tmp_path, limit):
    (config := tmp_path / "mosquitto.conf").write_text(f"{limit} 20000\n")
    net.broker, other = net.enter_context(closing(Mosquitto(config))), net.open("other")
    (sheet := tmp_path / "p.csv").write_text("".join(f"{n or 'name'}\n" for n in range(400)))
    recognizer.import_catalogue(sheet)
    sync, _ = net.sync(recognizer), net.sync(other)
    wait_for(lambda: "Raise its limit" in sync.status.problem and other.store.find("7"))
    recognizer.forget("7")
    wait_for(lambda: len(other.classes()) == 398 and not other.store.find("7"))


def test_forged_and_moved_messages_change_nothing_and_are_written_over(net, recognizer):
    sync = net.sync(recognizer)
    wait_for(lambda: not sync.status.behind)
    had, records = held(recognizer), {t: m for t, m in net.retained().items() if "/record/" in t}
    first, second, third = records
    flipped = records[first][:-1] + bytes([records[first][-1] ^ 1])
    net.publish({first: flipped, second: records[third], third: b"{}"})
    wait_for(lambda: "changed nothing" in sync.status.problem)
    net.sync(new := net.open("new"))
    wait_for(lambda: held(new) == had)
    assert held(recognizer) == had


def test_a_seal_takes_a_passphrase_as_people_type_it_and_hides_lengths():
    seal, message = Seal(" café  au lait\n", "", False), b"\0name\0"
    same = Seal("cafe\u0301 au\u00a0lait", "", False)
    assert same.opened("a", seal.sealed("a", message)) == message
    assert len(seal.sealed("a", b"x")) == len(seal.sealed("a", b"x" * 100))
    with pytest.raises(StrangeMessageError):
        seal.opened("b", seal.sealed("a", message))


def test_five_devices_under_random_changes_and_faults():
    program("mosquitto")
    assert "all have the same" in endured("sync_faults.py", "--changes", "24", "--faults", "0.3")
