"""Reading folders of format 1, whose weights had names and a layout of their own."""

from typing import Any

import numpy as np

from hiddenrule_env.checks import Array, one_of

from ..torch_base.embedding import Embedding
from .learner import KINDS


def from_format_1(
    about: dict[str, Any], old: dict[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The description and weights, in format 2, of a network that computes the same."""
    one_of("kind", about["kind"], KINDS)
    weights = {}
    for name, array in old.items():
        match name.split("."):
            case ["point", part]:  # it was stored with its gain
                weights[f"embedding.point.{part}"] = array / np.float32(Embedding.GAIN)
            case ["trial", layer, part]:  # the ReLUs between the layers were not counted
                weights[f"embedding.trial.{2 * int(layer)}.{part}"] = array
            case ["readout", layer, part]:
                weights[f"readout.{2 * int(layer)}.{part}"] = array

    settings, has_past = about["settings"], about["feedback"] != "none"
    units = [settings[f"{layer}_units"] for layer in ("point", "summary", "readout")]
    sizes = {"bound": about["task"]["m"] + 10 * about["task"]["s"], "units": units}
    if about["kind"] == "recurrent":
        network, sizes["width"] = "points", _add_gru(old, weights)
    else:
        network, sizes["units"] = "window", [*units, units[-1]]
        sizes |= {"history": settings["history"] * has_past, "policy": about["kind"] == "ppo"}
    added = {"network": network, "sizes": sizes, "seconds": None, "still_improving": None}
    return about | added | {"task": {**about["task"], "feedback_delay": 0}}, weights


def _add_gru(old: dict[str, Array], weights: dict[str, Array]) -> int:
    """A memory has one width, and the old GRU had two. Inputs and units of 0 fill the gap."""
    inputs, units = old["gru.input.weight"].shape[1], old["gru.memory.weight"].shape[1]
    width = max(inputs, units)
    for name, side in [("input", "ih"), ("memory", "hh")]:
        for part in ("weight", "bias"):
            gates = np.stack(np.split(old[f"gru.{name}.{part}"], 3))
            padding = [(0, 0), *((0, width - size) for size in gates.shape[1:])]
            weights[f"memory.{part}_{side}_l0"] = np.concatenate(np.pad(gates, padding))
    weights["readout.0.weight"] = np.pad(weights["readout.0.weight"], [(0, 0), (0, width - units)])
    if inputs < width:
        weights["resize.weight"] = np.eye(width, inputs, dtype=np.float32)
    return width
