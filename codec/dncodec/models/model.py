"""A model: integer arrays only, so that a better one is a new file and not new decoder code."""

from dataclasses import dataclass

from dncodec.models.network import Network
from dncodec.transform.fixed import Array


@dataclass(frozen=True, eq=False)
class Pass:
    """Some channels of every cell, coded together, given all earlier passes."""

    channels: Array  # (n,), all luma or all chroma
    inputs: Array  # (slots, 3): what the network reads, as (slot, rows down, columns right)
    sources: Array  # (n, terms, 3): what each channel's filters read, likewise
    filters: Array  # (n, taps, terms): each one's result adds to the channel's mean through a gate
    network: Network


@dataclass(frozen=True, eq=False)
class Prior:
    """A pass schedule, luma first, and the tables that its predictions pick."""

    passes: tuple[Pass, ...]
    surprise: Array  # uint8, laid out as in `layout`


@dataclass(frozen=True, eq=False)
class Restoration:
    taps: Array  # (n, 2): the neighbours that a pixel can move towards, as (rows down, columns right)
    network: Network


@dataclass(frozen=True, eq=False)
class Model:
    tables: Array  # logarithms and powers: see `transform.fixed`
    pool: Array  # (level, orientation, 12) weights of Eq. 3; coarser levels use the last
    # The code's polynomials for parity and kind, and the least scale (as a table index) that it quantizes.
    trellis: Array
    prior: Prior
    restoration: Restoration | None = None
    residual: Prior | None = None  # for lossless and near-lossless coding
