"""Starting costs nothing that the work does not need."""

import subprocess
import sys

import pytest

import linkage_core
from linkage_core.synthetic import two_files


def loaded_by(code):
    printed = subprocess.check_output(
        [sys.executable, "-c", f"import sys\n{code}\nprint(*sys.modules)"], text=True
    )
    return set(printed.split())


@pytest.mark.parametrize("package", ["linkage_core", "linkweb.cli"])
def test_the_package_and_the_command_load_no_large_library(package):
    assert not loaded_by(f"import {package}") & {"numpy", "pandas", "scipy", "numba", "django"}


def test_every_public_name_is_there():
    assert all(getattr(linkage_core, name).__name__ == name for name in linkage_core.__all__)
    assert not hasattr(linkage_core, "lnik")
    loaded_by("import linkage_core; linkage_core.deciding.error_levels.error_levels")


def test_linking_two_csv_files_loads_neither_other_readers_nor_the_compiler(tmp_path):
    people, paths = two_files(200), [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    people.a.to_csv(paths[0], index=False)
    people.b.to_csv(paths[1], index=False)
    linkage_core.link(*paths).links()  # This fills the compiler's cache.
    loaded = loaded_by(f"import linkage_core; linkage_core.link(*{paths}).links()")
    unused = {"python_calamine", "xlrd", "pyarrow.parquet", "chardet", "scipy.optimize"}
    assert not loaded & {*unused, "numba.misc.cffiimpl", "linkage_core.linkage.registry"}
