"""The ways in which a comparison is not like for like, and what it had to assume."""

from ridgebench.base.arguments import Json

_NARROW = {"f16", "bf16", "int8"}
_WATTS = {
    "metered": "Watts are metered",
    "activity": "Watts are modelled from each chip's activity, and not validated",
    "tdp": "Watts are each chip's TDP, however idle it is",
}


def caveats_of(
    network: Json, workload: Json, devices: list[Json], goal: Json, assumed_links: list[str]
) -> list[str]:
    entries = [entry for entry in network["shortlist"]["entries"] if entry["performance"]]
    names = {entry["device"] for entry in entries}
    compared = [device for device in devices if device["name"] in names]
    classes = sorted({device["class"] for device in compared})
    years = sorted({device["year"] for device in compared if device["year"]})
    dtypes = sorted({entry["dtype"] for entry in entries})
    caveats = []

    if len(classes) > 1 or len(years) > 1:
        unlike = [f"class ({', '.join(classes)})"] if len(classes) > 1 else []
        unlike += [f"year ({years[0]} to {years[-1]})"] if len(years) > 1 else []
        caveats.append(
            f"Each device is one chip, and they differ in {' and '.join(unlike)}: "
            '"of peak" says how well the network suits each.'
        )
    if len(dtypes) > 1:
        caveats.append(f"Precisions differ ({', '.join(dtypes)}), and accuracy is not judged.")
    if network["stencils"]:
        caveats.append(
            "A stencil is taken to be a part of a long run, so its fields stay on the device."
        )
    if network["stencils"] and _NARROW & set(dtypes):
        caveats.append("A long simulation drifts at 16 bits or fewer; --precision 32 avoids that.")
    if goal["objective"] == "energy" and network["power_basis"]:
        scopes = sorted({device["power_scope"] for device in compared})
        caveats.append(
            f"{_WATTS[network['power_basis']]}. They cover the {' or the '.join(scopes)}, and no "
            "host that runs no layer."
        )
    if cores := [device["name"] for device in compared if device["class"] == "core"]:
        caveats.append(f"Single cores, which cannot be bought on their own: {', '.join(cores)}.")
    if assumed := [name for name in assumed_links if name in names]:
        caveats.append(f"PCIe 3.0 x16 is assumed as the host link of {', '.join(assumed)}.")
    if lone := [name for name in network["at_one_batch"] if name in names]:
        caveats.append(
            f"Timed only at batch {network['batch']}, which may not be its best: "
            f"{', '.join(lone)}. --batch N compares all at another, and --results adds runs at "
            "several."
        )
    if len(workload["layers"]) > 1 and not workload["edges"]:
        caveats.append("Its layers name no inputs, so they are taken to be a chain, in order.")
    return caveats
