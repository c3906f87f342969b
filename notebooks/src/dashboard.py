# ---
# jupyter:
#   title: vemlib
# ---

# %% jupyter={"source_hidden": true}
from vemlib.explore.dashboard import Dashboard

dashboard = Dashboard()

# %% jupyter={"source_hidden": true}
dashboard.visit()
