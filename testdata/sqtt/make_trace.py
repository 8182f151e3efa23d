"""Write a made-up thread trace of scale.hip and fill.hip, laid out as `rocprofv3 --att` does."""

import json
import sys
from pathlib import Path

TWICE, LOAD, COMPUTE, ITERATION, BARRIER, ADDRESS = 1, 2, 3, 4, 5, 6
STORE = 1  # fill.hip numbers its markers from 1 too
EXIT = 1

Words = list[tuple[int, int]]


def scale_wave(round_number: int, base: int) -> Words:
    """`load` takes 200 cycles and `compute` 400, of which two calls of `twice` take 150."""
    block = [0xF, 0]  # four active lanes
    for lane in range(64):
        address = base + 4 * lane if lane < 4 else 0xDEAD_BEEF_0000_0001
        block += [address & 0xFFFF_FFFF, address >> 32]
    return [
        (10, LOAD * 4 + 2),
        (20, ADDRESS * 4),
        *((21 + i, word) for i, word in enumerate(block)),
        (200, BARRIER * 4),
        (210, COMPUTE * 4 + 3),
        (220, ITERATION * 4),
        (224, round_number),
        (300, TWICE * 4 + 2),
        (350, EXIT),
        (400, TWICE * 4 + 2),
        (500, EXIT),
        (610, EXIT),
    ]


def main(directory: Path) -> None:
    # launch time, engine, slot, kernel id, words
    waves = [
        (1000, 0, 0, 1, scale_wave(1, 0x7F00_0000_1000)),
        (1005, 0, 1, 1, scale_wave(2, 0x7F00_0000_2000)),
        (1000, 1, 0, 1, scale_wave(3, 0x7F00_0000_3000)),
        (2000, 0, 0, 2, [(10, STORE * 4 + 2), (90, EXIT)]),
    ]
    files: dict[str, object] = {}
    occupancy: dict[str, object] = {"dispatches": {"0": "0 / 0x0", "1": "_Z5scalePfi", "2": "_Z4fillPf"}}
    listed = {}
    for engine in (0, 1):
        records, launches = [], []
        for start, _, slot, kernel, words in (wave for wave in waves if wave[1] == engine):
            records += [[start + time, word, 1, 0, slot, 0] for time, word in words]
            launches += [[start, 1, 0, slot, 1, kernel], [start + 700, 1, 0, slot, 0, kernel]]
        records.sort(key=lambda record: record[0])
        name = f"shaderdata_{engine}_0.json"
        listed[str(engine)] = [[name, records[0][0], records[-1][0]]]
        occupancy[str(engine)] = sorted(launches)
        files[name] = {
            "type": "shaderdata",
            "begin_time": records[0][0],
            "end_time": records[-1][0],
            "records_schema": ["time", "value", "cu", "simd", "wave_id", "flags"],
            "records_count": len(records),
            "records": records,
        }
    files["occupancy.json"] = occupancy
    files["filenames.json"] = {"shaderdata_filenames": listed}
    directory.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (directory / name).write_text(json.dumps(content, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
