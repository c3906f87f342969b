"""Precompute an explorer's pictures for every value of one slider, and cache them as files of the site."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path

import joblib
import numpy as np
import scipy

import vemlib
from vemlib import explore
from vemlib._utils.files import write_atomically
from vemlib._utils.number_format import format_number
from vemlib._utils.progress import iterate_with_progress
from vemlib.course.authoring.site import frame_serialization
from vemlib.course.authoring.site.frame_serialization import SliderFrame
from vemlib.explore import Explorer, Picture, Slider, Timeline, Unsuitable
from vemlib.explore.controls import Values
from vemlib.explore.explorer_spec import Recording

PACKAGE_DIRECTORY = Path(vemlib.__file__).parent
UNRELATED_CODE = ("cli.py", "course", "grading", "explore/app", "explore/widgets")  # no picture depends on it


@dataclass(frozen=True)
class FrameSequence:
    """The pictures of one explorer for each value of `main_control`, while the other controls keep `values`."""

    explorer_name: str
    values: Values
    main_control: str  # empty if the explorer has no slider

    @property
    def explorer(self) -> Explorer:
        return getattr(explore, self.explorer_name)

    @cached_property
    def file_name(self) -> str:
        """A name that contains a hash of all inputs, so that an existing file of this name is up to date."""
        control = self.explorer.controls.get(self.main_control)
        settings = dict(self.values)
        # The main control's initial value matters only if it adds a frame.
        if settings.get(self.main_control) in (control.stops if control else [None]):
            settings.pop(self.main_control, None)
        inputs = repr((hash_explorer_code(self.explorer_name), self.main_control, settings))
        return f"{self.explorer_name}-{hashlib.sha256(inputs.encode()).hexdigest()[:12]}.js"

    def compute_frames(self) -> Iterator[SliderFrame]:
        """Yield the frame for each value of the main control. Unsuitable settings give a message and no panel."""
        number_format = getattr(self.explorer.controls.get(self.main_control), "format", ",")
        for value, draw_picture in self._make_draw_functions().items():
            try:
                picture = draw_picture()
            except Unsuitable as reason:
                picture = Picture([], str(reason))
            frame_values = self.values | {self.main_control: value} if self.main_control else self.values
            code = picture.code or self.explorer.format_code(frame_values)
            yield SliderFrame(value, format_number(value, number_format), replace(picture, code=code))

    def _make_draw_functions(self) -> dict[float, Callable[[], Picture]]:
        """Return a function that computes the picture, for each value of the main control."""
        explorer, name, values = self.explorer, self.main_control, self.values
        control = explorer.controls.get(name)
        if isinstance(control, Slider):
            slider_values = sorted({*control.stops, values[name]})
            return {
                value: partial(explorer.picture, None, **values | {name: value}) for value in slider_values
            }
        if isinstance(control, Timeline):
            with suppress(Unsuitable):  # the single frame below reports it
                recording = Recording(explorer, values)
                initial_index = recording.compute_up_to(recording.find_frame_index(values[name]))
                recording.compute_up_to(recording.find_frame_index(None))
                steps = sorted({*recording.stops, recording.steps[initial_index]})
                return {
                    step: partial(recording.get_picture, recording.find_frame_index(step), values)
                    for step in steps
                }
        return {0: partial(explorer.picture, **values)}

    def write_file(self, directory: Path) -> None:
        """Compute the frames, and write them to `file_name` in `directory`."""
        script = frame_serialization.serialize_frames(self.compute_frames())
        write_atomically(directory / self.file_name, script.encode())


def update_cache(sequences: Iterable[FrameSequence], directory: Path) -> int:
    """Make `directory` contain the files of exactly these sequences, and return how many were computed."""
    required = {sequence.file_name: sequence for sequence in sequences}
    directory.mkdir(parents=True, exist_ok=True)
    missing = [sequence for file_name, sequence in required.items() if not (directory / file_name).exists()]
    if missing:
        print(f"Computing {len(missing)} runs of the explorers, which later builds reuse.", flush=True)
        with joblib.parallel_config("loky", inner_max_num_threads=1):
            pool = joblib.Parallel(-1, return_as="generator_unordered", batch_size=1)
            completed = pool(joblib.delayed(sequence.write_file)(directory) for sequence in missing)
            list(iterate_with_progress(completed, len(missing), "run", enabled=True))
    for path in directory.iterdir():
        if path.name not in required:
            path.unlink()
    return len(missing)


@cache
def hash_explorer_code(name: str) -> str:
    """Return a digest of the code and data on which the pictures of the explorer `name` can depend."""
    explorer_directory = PACKAGE_DIRECTORY / "explore" / "explorers"
    explorer_code = (explorer_directory / f"{name}.py").read_text(encoding="utf-8")
    excluded = [PACKAGE_DIRECTORY / relative_path for relative_path in UNRELATED_CODE]
    for other_name in explore.names():
        if other_name != name and f"explorers.{other_name} " not in explorer_code:  # it is not imported
            excluded.append(explorer_directory / f"{other_name}.py")
    all_paths = sorted([*PACKAGE_DIRECTORY.rglob("*.py"), *PACKAGE_DIRECTORY.glob("datasets/data/*.csv*")])
    included = [path for path in all_paths if not any(map(path.is_relative_to, excluded))]
    digest = hashlib.sha256(f"{np.__version__} {scipy.__version__}".encode())
    for path in [*included, Path(__file__), Path(frame_serialization.__file__)]:
        digest.update(path.read_bytes())
    return digest.hexdigest()
