#!python
"""The wheel's `syncview` command. The program itself is inside the package, where it finds its libraries."""

import importlib.util
import os
import sys

# Importing the package would load NumPy, which takes longer than many commands do.
package = importlib.util.find_spec("syncview")
if package is None or package.origin is None:
    sys.exit(f"syncview is not installed for {sys.executable}; install its wheel again")

# The program looks for ONNX Runtime among the packages of the Python on the path. That is to be this one.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
os.execv(os.path.join(os.path.dirname(package.origin), "bin", "syncview"), sys.argv)
