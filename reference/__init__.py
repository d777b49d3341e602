"""The plain fp32 definition of each op. These modules import nothing else of lanecheck."""
