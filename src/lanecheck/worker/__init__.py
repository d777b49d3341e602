"""The process in which kernels run and are judged, and its handle in the pytest process."""
