from lanecheck.processes import import_torch_here_and_in_the_fork_server

import_torch_here_and_in_the_fork_server()
pytest_plugins = ["lanecheck.plugin"]
