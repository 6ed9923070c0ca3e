"""Imports, the host's constants, and the editors' lists of words."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import plica

ROOT = Path(__file__).parents[2]


def test_define_and_imports_outlast_pickling(tmp_path, monkeypatch):
    (tmp_path / "settings.plica").write_text("const W = [0]; const K = (true, 0, 0); type Real = f64;")
    source = 'import "settings.plica"; export fn f() -> (Real[_], bool, f64, f64) { (W, K.0, K.1, K.2) }'
    define = {"W": np.array([1, 2]), "K": (False, -np.inf, np.float64(1e-7)), "Real": np.float32}
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(plica.compile(source, define=define, imports=".").f)
    monkeypatch.chdir("/")
    weights, *rest = pickle.loads(pickled)()
    assert weights.dtype == np.float32 and weights.tolist() == [1, 2] and rest == [False, -np.inf, 1e-7]


@pytest.mark.parametrize(("value", "error"), [("1; const B = 2", SyntaxError), ("1\0", ValueError), (None, TypeError)])
def test_a_define_is_one_literal(value, error):
    with pytest.raises(error):
        plica.compile("const A = 0;", define={"A": value})


def test_a_define_may_be_complex():
    source = "const Z = 0; const INF = 1; fn complex(a, b) { 0 } export fn f() -> c64[2] { Z }"
    values = np.array([1 - 2j, complex(0, np.inf)])
    assert plica.compile(source, define={"Z": values}).f().tolist() == values.tolist()
    assert plica.compile(source, define={"Z": "[-1 - 2 * I, -I]"}).f().tolist() == [-1 - 2j, -1j]


def words_of_the_language():
    keywords = re.findall(r'X\(\w+, "([a-z]+)"', (ROOT / "lib/syntax/symbols.h").read_text())
    parser = "".join(path.read_text() for path in (ROOT / "lib/syntax").glob("*.c"))
    contextual = re.findall(r'_word\(p, "(\w+)"', parser)
    types = re.findall(r'X\(\w+, +"(\w+)"', (ROOT / "lib/scalar/types.h").read_text())
    assert "while" in keywords and "by" in contextual and "f64" in types
    return {*keywords, *contextual, *types}


def test_textmate_colours_the_words_of_the_language():
    patterns = json.loads((ROOT / "editors/plica.tmLanguage.json").read_text())["patterns"]
    lists = [re.match(r"\\b\(([\w|]+)\)", pattern.get("match", "")) for pattern in patterns]
    assert {
        word for found in lists if found for word in found[1].split("|") if word.islower()
    } >= words_of_the_language()


def test_vim_colours_the_words_of_the_language():
    lines = re.findall(
        r"^syntax (?:keyword \w+|match plicaStatement)(.*)", (ROOT / "editors/plica.vim").read_text(), re.M
    )
    assert set(re.findall(r"[a-z]\w+", " ".join(lines))) >= words_of_the_language()
