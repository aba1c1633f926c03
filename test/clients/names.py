"""Tests of the Python client with names that are not UTF-8. names_test.go runs them."""

from __future__ import annotations

import os
import unittest
from typing import Any

import baton


class Names(unittest.TestCase):
    def setUp(self) -> None:
        self.client = baton.connect()
        self.addCleanup(self.client.close)

    def test_each_file_keeps_a_name_of_its_own(self) -> None:
        files = {os.fsdecode(b"a\xe8"): b"1", os.fsdecode(b"a\xe9"): b"2", "a%E9": b"3", "é/\udcff": b"4"}
        files["café".encode().decode("ascii", "surrogateescape")] = b"5"  # as it is read in a locale of ASCII
        result = self.client.run("sh", args=["cp -R $BATON_IN/. $BATON_OUT"], files=files)
        self.assertEqual(result.files, {"a%E8": b"1", "a%E9_": b"2", "a%E9": b"3", "é/%FF": b"4", "café": b"5"})

    def test_a_line_may_be_bytes(self) -> None:
        batch = self.client.submit("sh", args=["echo {}"], each=["café".encode(), 7])
        self.assertEqual([result.output.decode() for result in batch.results()], ["café\n", "7\n"])

    def test_what_json_cannot_carry_is_refused_by_name(self) -> None:
        cases: list[dict[str, Any]] = [
            {"args": ["a\udce9"]},
            {"each": ["a\udce9"]},
            {"each": [b"a\xe9"]},
            {"env": {"X": "a\udce9"}},
            {"env": {"a\udce9": ""}},
            {"name": "a\udce9"},
            {"files": {"a\ud800": b""}},
        ]
        for options in cases:
            (option,) = options
            with self.subTest(ascii(options)), self.assertRaisesRegex(baton.Invalid, f"in {option} is not UTF-8"):
                self.client.submit("sh", **options)


unittest.main()
