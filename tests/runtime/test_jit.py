"""The kernel cache is used, is never stale, and is optional."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tabrl
from tabrl.runtime.bytecode_references import find_callees, get_module_name, unwrap_jitted
from tabrl.runtime.jit import list_dependencies

HELPER_SOURCE = """
from tabrl.runtime.jit import inline

@inline
def get_increment():
    return 1
"""
KERNEL_SOURCE = """
from tabrl.model.builders.example_helper import get_increment
from tabrl.runtime.jit import kernel

@kernel
def increment(value):
    return value + get_increment()
"""
CALL_KERNEL = "from tabrl.example_kernel import increment; print(increment(41))"


@pytest.fixture
def package(tmp_path):
    """A copy of tabrl with an empty cache, and a kernel whose helper is in a subpackage."""
    ignore = shutil.ignore_patterns("__pycache__")
    directory = shutil.copytree(Path(tabrl.__file__).parent, tmp_path / "tabrl", ignore=ignore)
    (directory / "model/builders/example_helper.py").write_text(HELPER_SOURCE)
    (directory / "example_kernel.py").write_text(KERNEL_SOURCE)
    return directory


def start_kernel(package, setup="", **variables):
    environment = os.environ | {"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(
        [sys.executable, "-c", f"{setup}\n{CALL_KERNEL}"],
        env=environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def wait_for_result(process):
    """The kernel's result, and whether it was compiled."""
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    return int(output), "compiling" in errors


def call_kernel(package, setup="", **variables):
    return wait_for_result(start_kernel(package, setup, **variables))


def test_the_cache_is_used_until_an_imported_module_changes(package):
    assert call_kernel(package) == (42, True)
    assert call_kernel(package) == (42, False)
    helper = package / "model/builders/example_helper.py"
    helper.write_text(HELPER_SOURCE.replace("return 1", "return 2"))
    assert call_kernel(package) == (43, True)


def test_concurrent_first_runs_and_a_corrupt_cache_give_the_right_result(package):
    processes = [start_kernel(package) for _ in range(2)]
    assert [wait_for_result(process)[0] for process in processes] == [42, 42]
    (cache_file,) = package.rglob("*.nbc")
    cache_file.write_bytes(cache_file.read_bytes()[:-1])
    assert call_kernel(package) == (42, True)


def test_kernels_run_if_no_directory_is_writable(package):
    (package / "__pycache__").touch()  # Unlike a permission, this also stops root.
    variables = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    assert call_kernel(package, **variables) == (42, True)


@pytest.mark.parametrize("name", ["FunctionCache", "Cache._index_key"])
def test_kernels_run_without_a_disk_cache_if_a_numba_internal_is_missing(package, name):
    # Numba imports the name for itself first, so that only tabrl misses it.
    setup = f"import numba.core.ccallback; del numba.core.caching.{name}"
    assert call_kernel(package, setup) == (42, True)
    assert list(package.rglob("*.nbc")) == []


def test_the_source_hash_of_every_kernel_covers_the_functions_that_it_calls():
    kernels = set()
    for module_info in pkgutil.walk_packages(tabrl.__path__, "tabrl."):
        if module_info.name != "tabrl.__main__":
            values = vars(importlib.import_module(module_info.name)).values()
            kernels.update(value for value in values if unwrap_jitted(value) is not value)
    assert len(kernels) > 20
    for kernel in kernels:
        callees = map(unwrap_jitted, find_callees([kernel], classes=[]))
        dependencies = list_dependencies(kernel.py_func.__module__)
        assert set(map(get_module_name, callees)) <= set(dependencies), kernel
