from lanecheck.processes import start_fork_server

start_fork_server()
pytest_plugins = ["lanecheck.plugin"]
