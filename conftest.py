pytest_plugins = ["lanecheck.plugin"]
