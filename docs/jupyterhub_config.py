"""JupyterHub for one class on one Linux machine. docs/deployment.md gives the steps around it."""

import sys
from pathlib import Path

c = get_config()  # noqa: F821  JupyterHub provides it.

# Only this machine can connect. Put a proxy that speaks HTTPS in front.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"

# Students log in with their accounts on this machine, which keeps their files apart.
c.PAMAuthenticator.allowed_groups = {"vemlib-students"}

# At each start, as the student: add the notebooks that ~/vemlib-course lacks, then serve that folder.
c.Spawner.environment = {"PATH": f"{Path(sys.prefix, 'bin')}:/usr/local/bin:/usr/bin:/bin"}
c.Spawner.cmd = ["sh", "-c", 'vemlib lab vemlib-course --copy-only && exec jupyterhub-singleuser "$@"', "sh"]
c.Spawner.notebook_dir = "~/vemlib-course"
c.Spawner.default_url = "/lab/tree/00_start_here.ipynb"
c.Spawner.http_timeout = 300  # a whole class logs in within the same minute

# Give memory back: end a kernel after half an hour idle with no page open, and a server an hour later.
c.Spawner.args = [
    "--MappingKernelManager.cull_idle_timeout=1800",
    "--ServerApp.shutdown_no_activity_timeout=3600",
]
