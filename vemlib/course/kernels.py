"""Start Jupyter kernels."""

import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager


def create_kernel_manager(manager_class: type[KernelManager] = KernelManager) -> KernelManager:
    """Return a manager for a kernel of the current interpreter, ignoring the user's kernel specs."""
    manager = manager_class(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if zmq.has("curve"):  # without CURVE, even "auto" raises a TraitError
        manager.transport_encryption = "auto"
    return manager
