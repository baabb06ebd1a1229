"""The model file."""

import hashlib
import json
from typing import NamedTuple

import numpy as np

from .arithmetic import Arithmetic
from .network import Block, Layer, Network
from .range_coder import Tables

DTYPES = {"I32": "<i4", "I8": "i1", "U8": "u1"}


class Pass(NamedTuple):
    channels: list[int]
    inputs: np.ndarray
    sources: np.ndarray
    filters: np.ndarray
    network: Network

    @property
    def plane(self):
        """The plane of the first channel."""
        return self.channels[0] // 16


class Prior(NamedTuple):
    slots: int
    tables: Tables
    passes: list[Pass]


class Restoration(NamedTuple):
    taps: list[list[int]]
    network: Network


class Model:
    def __init__(self, data):
        self.arrays = arrays = read_arrays(data)
        if arrays["version"].tolist() != [1]:
            raise ValueError("the model's version is not 1")
        self.arithmetic = Arithmetic(arrays["tables"].tolist())
        self.pool = arrays["pool"].tolist()
        self.trellis = arrays["trellis"].tolist()
        self.prior = self.read_prior("prior", slots=87)
        self.residual = self.read_prior("residual", slots=98) if "residual.surprise" in arrays else None
        self.restoration = None
        if "restoration.taps" in arrays:
            taps = arrays["restoration.taps"].tolist()
            self.restoration = Restoration(taps, self.read_network("restoration.network"))

    def numbered(self, name):
        """Return those of `name.0`, `name.1` and so on that have arrays."""
        numbers = {key[len(name) + 1 :].split(".")[0] for key in self.arrays if key.startswith(f"{name}.")}
        return [f"{name}.{k}" for k in range(len(numbers))]

    def read_prior(self, name, slots):
        tables = Tables(self.arrays[f"{name}.surprise"], self.arithmetic)
        return Prior(slots, tables, [self.read_pass(each) for each in self.numbered(f"{name}.passes")])

    def read_pass(self, name):
        return Pass(
            self.arrays[f"{name}.channels"].tolist(),
            self.arrays[f"{name}.inputs"],
            self.arrays[f"{name}.sources"],
            self.arrays[f"{name}.filters"],
            self.read_network(f"{name}.network"),
        )

    def read_network(self, name):
        blocks = [
            Block(self.read_layer(f"{block}.hidden"), self.read_layer(f"{block}.update"))
            for block in self.numbered(f"{name}.blocks")
        ]
        return Network(blocks, self.read_layer(f"{name}.head"))

    def read_layer(self, name):
        return Layer(*(self.arrays[f"{name}.{part}"] for part in ("weights", "bias", "shift")))


def read_arrays(data):
    """Return each array, as int64, by its name."""
    start = 8 + int.from_bytes(data[:8], "little")
    arrays = {}
    entries = json.loads(data[8:start])
    entries.pop("__metadata__", None)
    for name, entry in entries.items():
        begin, end = entry["data_offsets"]
        flat = np.frombuffer(data[start + begin : start + end], DTYPES[entry["dtype"]])
        arrays[name] = flat.astype(np.int64).reshape(entry["shape"])
    return arrays


def find_model(start_of_hash, models):
    for data in models:
        if hashlib.sha256(data).digest().startswith(start_of_hash):
            return Model(data)
    raise ValueError(f"the model {start_of_hash.hex()} is missing")
