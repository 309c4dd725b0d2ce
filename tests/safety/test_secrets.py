"""`pinball info --secrets`. The keys are made up, and in pieces so that no scanner objects."""

import json
import random
import tracemalloc

import pytest
from safety import crafted
from support import PINBALL, RECORDING, build, run

from pinballs import PinballError, records, steps
from replay._secrets._keys import MAX_KEYS, Keys, Place
from replay._secrets._patterns import matches
from replay.cli import main

GITHUB, AWS = "ghp" + "_" + "a1B2" * 9, "AKIA" + "QWERTY234567ASDF"
PEM = "-----BEGIN EC PRIVATE" + " KEY-----\n" + "Zm9v" * 16 + "\n-----END EC PRIVATE KEY-----\n"
PROGRAM = r"""
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(void)
{
    char text[256] = "";
    int file = openat(open("keys", O_RDONLY), "deploy", O_RDONLY);
    if (fork() == 0) {
        while (read(dup(file), text, 1) == 1)
            continue;
        return 0;
    }
    wait(NULL);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), near = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
        getsockname(listener, (void *)&address, &size) || connect(near, (void *)&address, size))
        return 1;
    ssize_t count = read(0, text, sizeof text);
    printf("%d", ntohs(address.sin_port));
    return write(accept(listener, NULL, NULL), text, count) != read(near, text, count);
}
"""


@pytest.fixture(scope="module")
def talker(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talker")
    (folder / "talker.c").write_text(PROGRAM)
    (folder / "keys").mkdir()
    (folder / "keys" / "deploy").write_text(PEM)
    program = build(folder / "talker.c", folder, "-static")
    variables = "env", "-i", f"CI_JOB={GITHUB}", "DB_PASS=correct horse", "PLAIN=value"
    words = PINBALL, "record", "-o", RECORDING, "--", program, "--api-key", "opensesame"
    result = run(*variables, *words, cwd=folder, stdin=f"id {AWS}\n".encode())
    assert result.returncode == 0, result.stderr
    return folder / RECORDING, int(result.stdout)


def secrets(path, capsys):
    """Checks that neither form of the report gives a key away."""
    capsys.readouterr()
    reports = []
    for options in [], ["--json"]:
        assert main(["info", "--secrets", str(path), *options]) == 0
        reports.append(capsys.readouterr().out)
        for value in GITHUB[4:], AWS[4:], "Zm9v", "horse", "opensesame":
            assert value not in reports[-1]
    found = json.loads(reports[1])["secrets"]
    assert all(f"{key['kind']}: {key['masked']}" in reports[0] for key in found["keys"])
    return found


def sources(found):
    return {(key["kind"], place["source"]) for key in found["keys"] for place in key["places"]}


def test_all_that_a_recipient_could_read(talker, capsys):
    path, port = talker
    found = secrets(path, capsys)
    assert {"CI_JOB", "DB_PASS", "PLAIN"} <= set(found["environment"]) and not found["gaps"]
    assert {"path": "keys/deploy", "how": "read", "bytes": len(PEM)} in found["files"]
    assert any(f["how"] == "mapped" and f["path"].endswith("/talker") for f in found["files"])
    assert found["peers"] == [{"address": f"127.0.0.1:{port}", "bytes": len(AWS) + 4}]
    assert sources(found) >= {
        ("GitHub token", "the variable CI_JOB"),
        ("named like a secret", "the variable DB_PASS"),
        ("named like a secret", "the command line"),
        ("private key", "keys/deploy"),
        ("AWS access key id", "standard input"),
        ("AWS access key id", f"127.0.0.1:{port}"),
    }
    assert len(found["keys"]) == 5


def test_a_region(talker, tmp_path, capsys):
    region = tmp_path / "region.pinball"
    assert (
        main(["slice", str(talker[0]), "--start", "10", "--length", "900", "-o", str(region)]) == 0
    )
    found = secrets(region, capsys)
    assert "region" in found["gaps"][0] and "opensesame" not in str(found)
    assert ("named like a secret", "the command line") in sources(found)


def test_the_memory_of_a_region(tmp_path, capsys):
    page = b"\1\2\3\0HOME=/home/me\0CI_JOB=" + GITHUB.encode() + b"\0./program\0"
    made = [*crafted.opening(), crafted.turn(steps.Write(crafted.DATA, page))]
    made += [records.Region(b"whole", 5, 0, 0, 9, b"1", b"", b""), *crafted.closing()]
    found = secrets(crafted.saved(made, tmp_path / "a.pinball"), capsys)
    assert found["environment"] == ["CI_JOB", "HOME"]
    assert ("GitHub token", "the variable CI_JOB") in sources(found)


def test_with_no_replay_the_keys_are_still_found(talker, capsys, monkeypatch):
    def refuse(*_, **__):
        raise PinballError("this machine cannot")

    monkeypatch.setattr("replay._engine.Engine", refuse)
    found = secrets(talker[0], capsys)
    assert len(found["keys"]) == 5 and ("private key", "input") in sources(found)
    assert "CI_JOB" in found["environment"] and "this machine cannot" in found["gaps"][0]


def test_what_lies_after_a_damaged_place_is_searched_too(tmp_path, capsys):
    reading = crafted.turn(*crafted.call(0, steps.Write(crafted.DATA, AWS.encode()), result=20))
    chunks = [b"".join(map(records.encode, part)) for part in (crafted.opening(), [reading])]
    data = bytearray(crafted.sealed(chunks))
    data[60] ^= 1
    (tmp_path / "a.pinball").write_bytes(data)
    found = secrets(tmp_path / "a.pinball", capsys)
    assert [key["masked"] for key in found["keys"]] == ["AKIA****"]
    assert "damaged" in found["gaps"][0]


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("postgres://app:s3cr3t@db/main", "s3cr3t"),
        ("Authorization: Basic dXNlcjpwYXNz\r\n", "dXNlcjpwYXNz"),
        ('{"client_secret": "x9Kq-71zzP"}', "x9Kq-71zzP"),
        ("aws_secret_access_key = wJalr/K7MDENG+bPx", "wJalr/K7MDENG+bPx"),
        ("export DB_PASSWORD=swordfish\n", "swordfish"),
        ("eyJhbGciOiJIUzI1.eyJzdWIiOiIxMjM0.c2lnbmF0dXJlc2lnbmF0", "eyJhbGci"),
        (json.dumps({"key": PEM}), "Zm9v"),
        *(
            (text, None)
            for text in ("token = self.next_token2", "password=password", "token=f1(x)")
        ),
        *((text, None) for text in ("https://user:password@host", "disk-" + "usage-2-Of" * 4)),
        ("-----BEGIN PRIVATE" + " KEY-----\0-----END", None),
    ],
)
def test_what_looks_like_a_key(text, secret):
    found = [match.value.decode() for match in matches(text.encode())]
    assert found[0].startswith(secret) if secret else not found


@pytest.mark.parametrize("seed", range(4))
def test_keys_are_found_however_the_input_is_cut(seed, monkeypatch):
    monkeypatch.setattr("replay._secrets._keys._ENOUGH_BYTES", 5000)
    choose, keys = random.Random(seed), Keys()
    planted = [GITHUB.encode()[:-4] + b"%04d" % number for number in range(60)]
    data = b"".join(bytes(choose.randrange(1, 900)) + key for key in planted)
    at = 0
    while at < len(data):
        size = choose.choice([1, 7, 300, 6000])
        keys.feed("file", data[at : at + size], Place("file", at, at + size))
        at += size
    keys.end_all()
    assert list(keys.found) == planted
    for value, key in keys.found.items():
        [(_, start, end)] = key.places
        assert start <= data.index(value) < end


def test_memory_is_bounded():
    keys, block = Keys(), bytes(1 << 16)
    tracemalloc.start()
    for number in range(MAX_KEYS + 100):
        keys.feed(number % 200, b"%s%d\0" % (GITHUB.encode(), number), Place("file"))
    for _ in range(200):
        keys.feed("long", block, Place("file"))
    keys.end_all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1 << 22 and len(keys.found) == MAX_KEYS and keys.has_more
