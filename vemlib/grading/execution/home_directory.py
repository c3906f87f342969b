"""Give a student's kernel its own home directory, so that no cache or setting reaches another submission."""

import os
import shutil
import site
from pathlib import Path

import matplotlib
import matplotlib.font_manager  # loads the user's font cache, or builds it once, before HOME changes

from vemlib._utils import private_api

# Each environment variable that names a per-user directory, with its path relative to the home directory.
USER_DIRECTORIES = {
    "HOME": ".",
    "USERPROFILE": ".",
    "APPDATA": "AppData/Roaming",
    "LOCALAPPDATA": "AppData/Local",
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_RUNTIME_DIR": ".runtime",
    "IPYTHONDIR": ".ipython",
    "MPLCONFIGDIR": ".matplotlib",
}


def set_home_directory(home: Path) -> None:
    """Create `home`, and make it the home directory of this process and its children."""
    os.environ["PYTHONUSERBASE"] = site.getuserbase()  # child processes still import `pip --user` packages
    font_caches = list(Path(matplotlib.get_cachedir()).glob("fontlist-*.json"))

    for variable, relative_path in USER_DIRECTORIES.items():
        directory = home / relative_path
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        os.environ[variable] = str(directory)
    os.environ["HOMEDRIVE"], os.environ["HOMEPATH"] = os.path.splitdrive(home)

    matplotlib_directory = Path(os.environ["MPLCONFIGDIR"])
    private_api.set_matplotlib_directory(matplotlib_directory)
    for font_cache in font_caches:  # otherwise each child process that imports matplotlib would rebuild it
        shutil.copy(font_cache, matplotlib_directory)
