"""Apply the configuration of `vemlib lab` to Binder and JupyterHub servers."""

import os
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

# Load this one file by its path, since `import vemlib` would load SciPy into every student's server.
path = Path(find_spec("vemlib").origin).parent / "explore" / "app" / "settings.py"
spec = spec_from_file_location("vemlib_server_settings", path)
settings = module_from_spec(spec)
spec.loader.exec_module(settings)
get_config().merge(settings.for_jupyterlab())  # noqa: F821  Jupyter provides it.

# A student has about one core, but BLAS would start a thread for each core of the host.
os.environ.setdefault("OMP_NUM_THREADS", "1")
