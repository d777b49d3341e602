"""Production kernels. Together they are the implementation called `bundled`."""
