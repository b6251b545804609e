"""Compiled kernels are kept between runs, but never outlive their sources."""

import ast
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pliant
from pliant._cli import precompiling
from pliant._local import fuzzy_kernel, scale_gradient
from pliant._runtime.jit import kernel_sources
from pliant._smooth import covariance

PACKAGE = Path(pliant.__file__).parent
IMPORT = "from pliant._runtime.jit import helper, kernel\n"
KERNEL = "from pliant.inner import number\n@kernel\ndef outer():\n    return number()\n"
RUN = "from pliant.outer import outer; print(outer(), len(outer.stats.cache_hits))"


def test_a_change_to_a_helper_in_another_file_is_noticed(tmp_path):
    copy = shutil.copytree(PACKAGE, tmp_path / "pliant", ignore=lambda *_: ["__pycache__"])
    (copy / "outer.py").write_text(IMPORT + KERNEL)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path), "PYTHONDONTWRITEBYTECODE": "1"}

    def result_and_hits(number):
        (copy / "inner.py").write_text(f"{IMPORT}@helper\ndef number():\n    return {number}\n")
        command = [sys.executable, "-c", RUN]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert result_and_hits(1) == ["1", "0"]
    assert result_and_hits(1) == ["1", "1"]
    assert result_and_hits(2) == ["2", "0"]


def test_kernels_read_constants_only_from_files_in_the_fingerprint():
    sources, checked = kernel_sources(), 0
    for file in sources:
        statements = ast.parse(file.read_text(encoding="utf-8")).body
        foreign = {
            name.asname or name.name
            for statement in statements
            if isinstance(statement, ast.ImportFrom) and statement.module.startswith("pliant")
            if Path(import_module(statement.module).__file__) not in sources
            for name in statement.names
        } - {"lanes"}
        for function in statements:
            decorators = set(map(ast.unparse, getattr(function, "decorator_list", [])))
            if decorators & {"kernel", "helper", "inlined"}:
                nodes = (node for line in function.body for node in ast.walk(line))
                names = {node.id for node in nodes if isinstance(node, ast.Name)}
                assert not names & foreign, function.name
                checked += 1
    assert checked > 40


def test_kernels_run_with_nowhere_to_cache_them():
    # This locator serves only notebooks, so Numba finds no cache folder, as on a read-only disk.
    environment = {**os.environ, "NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}
    code = "from pliant._runtime.lanes import aligned_zeros; print(aligned_zeros(3))"
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "[0. 0. 0.]\n", result.stderr


def test_the_second_process_calls_the_blends_kernels_and_none_of_marss(monkeypatch):
    monkeypatch.delattr("pliant._mars.sums.sum_node")
    precompiling.call_later_kernels()
    kernels = covariance.derivatives, scale_gradient.error_gradient, fuzzy_kernel.fit_queries
    assert all(kernel.signatures for kernel in kernels)
