"""A structured array stands for the fields of a struct or a tuple, without a copy."""

import tracemalloc

import numpy as np
import pytest

import plica

PROGRAM = plica.compile("""
    struct Point { x: f32, y: f32 }
    struct Body { ends: Point[2], vel: f64[3], mass: f64 }
    struct Metres { value: f64 }
    export fn momentum(scale: f64, bodies: Body[n]) -> f64[3] { scale * sum(bodies.vel * bodies.mass[:, NEW], axis(0)) }
    export fn turn(bodies: Body[n]) -> (Body[n], i64) {
        var turned = bodies;
        (turned.ends.x, turned.ends.y) = (-bodies.ends.y, bodies.ends.x);
        turned.mass += 1;
        (turned, n)
    }
    export fn feed(inout body: Body) { body.mass += 10; }
    export fn weigh(body: Body) -> f64 { body.mass + f64(body.ends[1].y) }
    export fn total(pairs: (i32, f64)[n], lengths: Metres[n]) -> f64 { sum(f64(pairs.0) * pairs.1 * lengths.value) }
""")
POINT = np.dtype([("y", "f4"), ("x", "f4")])
BODY = np.dtype([("name", "U3"), ("mass", "f8"), ("ends", POINT, 2), ("vel", "f8", 3)], align=True)


def make_bodies(count):
    bodies = np.zeros(count, BODY)
    bodies["name"], bodies["mass"], bodies["vel"] = "sun", np.arange(count), [1, 2, 3]
    bodies["ends"]["x"], bodies["ends"]["y"] = [1, 2], [3, 4]
    return bodies


def test_fields_are_found_by_name():
    bodies = make_bodies(4)
    fields = bodies["ends"]["x"], bodies["ends"]["y"], bodies["vel"], bodies["mass"]
    assert PROGRAM.momentum(2, bodies).tolist() == PROGRAM.momentum(2, *fields).tolist() == [12, 24, 36]
    assert PROGRAM.momentum(bodies=bodies[::-2].view(np.recarray), scale=1).tolist() == [4, 8, 12]
    assert PROGRAM.weigh(bodies[3]) == 7
    assert "lanes" in PROGRAM.momentum.explain(1, make_bodies(1000))


def test_the_fields_of_a_tuple_are_found_by_position():
    pairs = np.array([(1, 0.5), (2, 4)], np.dtype("i4, f8", align=True))
    lengths = np.array([(2,), (3,)], [("value", "f8")])
    assert PROGRAM.total(pairs, lengths) == PROGRAM.total(pairs["f0"], pairs["f1"], lengths) == 25


def test_results_go_into_a_structured_array():
    bodies = make_bodies(3)
    *fields, count = PROGRAM.turn(bodies, out=(bodies, None))
    assert count == 3 and all(np.shares_memory(field, bodies) for field in fields)
    assert bodies["ends"][2].tolist() == [(1, -3), (2, -4)] and bodies["mass"].tolist() == [1, 2, 3]
    assert bodies["name"].tolist() == ["sun"] * 3


def test_one_element_is_changed_in_place():
    bodies = make_bodies(2)
    PROGRAM.feed(bodies[1])
    assert bodies["mass"].tolist() == [0, 11]


def test_nothing_is_copied():
    bodies = make_bodies(100000)
    tracemalloc.start()
    PROGRAM.momentum(1, bodies)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bodies["mass"].nbytes / 10


def test_a_wrong_dtype_is_named():
    bodies = make_bodies(2)
    with pytest.raises(TypeError, match=r"`bodies` needs a field `vel`, which the dtype .* lacks"):
        PROGRAM.momentum(1, bodies[["mass", "ends"]])
    with pytest.raises(
        TypeError, match=r"`bodies.mass` is declared f64\[n\], so its dtype must be float64, not float32"
    ):
        PROGRAM.momentum(1, np.zeros(2, [("ends", POINT, 2), ("vel", "f8", 3), ("mass", "f4"), ("id", "i4")]))
    with pytest.raises(TypeError, match="`scale` is declared f64"):
        PROGRAM.momentum(bodies, bodies)
    with pytest.raises(TypeError, match="mask"):
        PROGRAM.momentum(1, np.ma.masked_array(bodies))
    with pytest.raises((TypeError, ValueError), match="align"):
        PROGRAM.total(np.zeros(2, "i4, f8"), np.zeros(2))
