// Whole idioms that some optimisation looks for, and that random statements would too seldom spell by themselves.
#include "tests/support/writer.h"

#include <string.h>

// Each gives an array. It may use the vector `v`, of length `n`, and the matrix `m`, of `h` rows and `w` columns. Their
// elements are whole numbers from -8 to 7, of type $T, so floats are exact for as long as results stay below 2^53.
static const char *const idioms[] = {
    // Filters whose elements are never stored.
    "let kept = filter(v, |x| x > 1); [$T(sum(kept * 3)), $T(len(kept))]",
    "filter(filter(v, |x| x != 2) + 1, |x| x < 5)",
    // Folds of rows that only a map reads.
    "$T(sum(m, axis(1))) * 2 + m[:, 0]",
    "let (high, total) = (maximum(m, axis(1)), sum(m * m, axis(1))); high - $T(total)",
    // Serial nests of array statements.
    ("var a = m; for i in 1..min(h, 9) { for j in 0..min(i, w) { a[i, j] += $T(sum(a[i - 1, :j])) % 5; } a[i] -= a[0]; "
     "} a"),
    "var (x, y) = (v, -v); for k in 0..min(n, 5) { y[k:] = x[:n - k] + 1; (x, y) = (y, x); } x - y",
    ("var (a, s) = (m, $T(0)); for k in 0..min(w, 4) { if s < 3 { a[:, k] *= 2; } s = maximum(concat(a[:, k], [s])); } "
     "a + s"),
    "var (x, k) = (v, 0); while k < 3 && any(x > 0) { x[k % n:] = $T(cumsum(x[k % n:])) % 7; k += 1; } x",
    // Contractions, two of them in nested kernels.
    "matmul(m[:min(h, 9)], transpose(m[:min(h, 20)] + 1))",
    "generate(min(h, 9), |i| generate(min(h, 20), |j| minimum(m[i] + m[j])))",
    "generate(min(h, 9), |i| sum(generate(min(h, 20), |j| abs(dot(m[i], m[j])))))",
    // A product as three loops, and products along both the rows and the columns of one matrix.
    ("let a = m[:min(h, 12)]; var c = fill((len(a), len(a)), $T(1)); "
     "for i in 0..len(a) { for j in 0..len(a) { for k in 0..w { c[i, j] += a[i, k] * a[j, k]; } } } c"),
    "let k = min(h, w); let a = compute(m[:k, :k] + 1); let x = compute(v[:k] - 1); x @ a - 2 * (a @ x)",
    // Short sorts in a lambda.
    "generate(h, |i| sort([m[i, 0], v[i], 3, m[i, w - 1], -v[i]])[1])",
    "map(v, |x| sort([x, 2, x * x, -x])[1:3])",
    // Counts in a few bins, and scans of a few tiles.
    "concat(bincount(i64(v) + 8, 16), cumsum(concat(i64(v), iota(9000) & 3))[::89])",
    "concat(cumsum(concat(i64(v), iota(12000) & 7))[::97], bincount(i64(v) & 3, 4))",
    "concat(bincount(i64(v) & 7, 9), cumsum(concat(iota(10000) & 1, i64(v)))[::101])",
    // A scatter that is long enough to be put off.
    "scatter(fill(64, n), iota(48000) & 63, iota(48000)$1)",
    // A few elements that are spread, since their loops look far more costly than they are.
    ("generate(2, |i| sum(map(concat(i64(v), iota(200)), |x| { var (s, j) = (x, i); "
     "while j < 2 { var k = j; while k < 2 { var p = k; while p < 1 { var q = p; while q < 1 { q += 1; s += 5; } "
     "p += 1; } k += 1; s = 3 * s + j; } j += 1; } s })))"),
};

// The same, for sorts of which a part is read, that join two arrays or that carry values, for sliding windows, and for
// searches that stop early.
static const char *const algorithm_idioms[] = {
    ("let y = concat(v, $T(iota(60) & 7)); concat(concat(reverse(sort(v))[:n / 2], $T(argsort(v)[n / 3:n / 2])), "
     "rolling(y, 20 + n % 20, max) + generate(len(y) - 19 - n % 20, |i| $T(sum(y[i:i + 21 - i64(n % 20 == 0)]))))"),
    ("let y = compute(concat(m, fill((30, w), $T(1)))); let tall = h + 30; concat(generate(shape(y), |i, j| "
     "$T(sum(y[i:min(i + 9, tall), j])) + maximum(generate(20 + h % 3, |k| y[max(i + k - 5, 0) % tall, j]))), "
     "rolling(y, 20 + h % 7, |a, _| a, axis(0)))"),
    ("let (k, x) = sort_by_key(compute(f32(v > 2)), compute(f64(iota(n)))); "
     "sort(concat(sort($T(i64(k) + i64(x) * iota(n) & 63)), sort(flatten(m))))"),
    ("let (x, y) = unzip(sort_by_key(compute(i64(v > 1)), compute(zip(f32(iota(n)), iota(n) * 3))).1); "
     "sort(concat(compute(v * 3 + $T(i64(x) * iota(n) + y & 7)), sort(v)))"),
    ("let y = concat(v, $T(iota(2100) & 7)); let (z, k) = (compute(y[:n + 40]), n + 40); "
     "concat(compute(rolling(y * 2, 20 + n % 99, +))[::7], generate(k, |i| "
     "maximum(z[max(i - 3 - n % 50, 0):min(i + 2, k)]) + if i > 20 { minimum(z[i - 21:i]) } else { z[i] }))"),
    ("let y = compute(concat(v, $T(iota(90) & 7))); "
     "concat([find(v, |x| x > 5), i64(any(m == 3)), argmin(y > -4)], i64(rolling(y, 24 + n % 9, min)))"),
    ("let middles = sort(m)[:, w / 2] + generate(h, |i| $T(argsort(m[i])[w - 1])); "
     "i64(middles) + find(m, |x| x == 2) + generate(h, |i| i64(all(v[:min(n, 50)] != m[i, 0])))"),
};

// The same, for the shortcuts of scalar code in a CPU's lanes.
static const char *const lane_idioms[] = {
    // Extremes beside a sum, an index that is made from a float, and a permute that picks an operand.
    ("let y = compute(concat(f64(v), f64(iota(90) & 7))); let table = compute(iota(40) * n); "
     "let found = compute(map(y, |x| table[i64(x * 2 + 16.5)])); "
     "let best = permute(fill(4, -9.0), found & 3, y, |p, q| if q > p { q } else { p }); "
     "concat([minimum(y), maximum(y), sum(y)], concat(best, f64(found)))"),
    // Near and far neighbours across borders, and a loop that lanes leave at different times.
    ("let g = compute(reshape(concat(i32(v), i32(iota(120) & 7))[:120], (3, 40))); "
     "let a = compute(stencil(g, WRAP, |c| c[0, -1] - 2 * c[0, 1] + c[1, 2])); "
     "map(f64(a), |x| { var t = x; while t < 40 { t += 7; } t })"),
    // Short rows, a branch on the index, and a scan with a costly operator.
    ("let p = compute(generate((n, 3), |i, j| v[i] + $T(j))); "
     "let y = u32(concat(i32(v) & 7, i32(iota(700) % 11))); let f = |(a, b), (c, d)| (a * c % 13, (b * c + d) % 13); "
     "let scanned = compute(scan(zip(y + 1, y), associative(f)).1); "
     "concat(concat(generate(n, |i| p[i, 0] * p[i, 2] - p[i, 1]), v + 1), $T(scanned[::9]))"),
};

// The same, for small arrays of constant size and short inner kernels.
static const char *const small_idioms[] = {
    // State that goes through a loop and a branch, and is read and updated at indices from data.
    ("generate(n, |i| { var s = [v[i], 1, 2]; for k in 0..i % 4 { if v[k] > 0 { s += s * 2; s[k] -= v[k]; } "
     "else { s = reverse(s); } } s + s[i % 3] + $T(cumsum(s)) })"),
    // Records that are gathered, multiplied and stored.
    ("let p = compute(generate((n, 3, 3), |i, j, k| v[(i + j * k) % n] + $T(j))); "
     "generate((n, 3, 3), |i, j, k| $T(dot(p[i, j], p[(7 * i) % n, :, k])))"),
    ("let p = compute(generate((n, 5), |i, j| v[i] - $T(j))); "
     "map(iota(n), |i| if v[i] > -3 { p[i] * p[n - 1 - i] } else { permute(p[i], i64(p[i]) & 3, p[i], max) })"),
    // A loop nest that is written out.
    ("generate(n, |i| { var a = generate((3, 3), |j, k| v[(i + j) % n] + $T(k)); "
     "for j in 0..3 { for k in j + 1..3 { a[k, j:] -= a[j, j:]; } } $T(sum(a, axis(0))) })"),
    // Inner kernels of a few vectors.
    ("let q = compute(generate((3, 24), |i, j| $T((i * j + n) % 5))); "
     "generate(3, |i| { var s = q[i]; for k in 0..n % 5 { s = s + q[k % 3] * $T(sum(s) % 3); } s })"),
    ("let q = compute(generate((2, 7, 20), |i, j, k| $T((i + j * k + n) % 5))); "
     "generate(2, |i| { let t = compute(q[i] * q[i]); generate((7, 20), |j, k| $T(dot(t[:, k], q[0, :, j]))) })"),
};

// The same, for the shortcuts of a GPU.
static const char *const gpu_idioms[] = {
    // Products with few results, whose folds are split.
    "let a = compute(generate((h + 9, w + 3), |i, j| $T((i * j + n) % 7))); matmul(a[:, 0], a)",
    "let a = compute(concat(m, fill((20, w), $T(2)))); matmul(transpose(a), a)",
    "let a = compute(i64(concat(m, fill((30, w), $T(1))))); matmul(transpose(a), a[:, :w / 2 + 1])",
    "let a = compute(generate((h + 20, w + 5), |i, j| $T((i + j * n) % 5))); matmul(a[:, 1], a) - 1",
    // Segments that take groups of lanes. The second row's last segment may be too long for its group.
    "fold_seg(v, [0, n / 3, n / 3, n / 2, n], 1, +)",
    "fold_seg(concat(v, $T(iota(100) & 7)), [0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 40, n + 100], -9, max)",
    // Products that cuBLAS takes.
    "let a = compute(f64(concat(m, fill((5, w), $T(1))))); matmul(a[:min(h, 9) + 2], transpose(a[:5]))",
    "let a = compute(f32(concat(m, fill((5, w), $T(1))))); matmul(transpose(a[1:]), a[:h + 4] * 2) + 1",
    // Totals that only kernels need, one of which a loop carries.
    "let x = f64(v); x * (sum(x) + 1) - fold(x, -9, max)",
    "var (x, s) = (f64(v), 0.0); for _ in 0..n % 4 { s += fold(x, -9, max); x = max(x, s) - 1; } x",
    // Weights in a few bins.
    "bincount(i64(v) & 3, 4, v)",
};

// Loops that a GPU takes apart, and targets that it updates in windows.
static const char *const gpu_loop_idioms[] = {
    ("var (a, s, c) = (m, 0.0, fill(16, 0)); for i in 0..h { for j in 0..w { a[i, j] = 2 * m[i, j] + 1; "
     "s += f64(a[i, j]); } } for i in 0..n { c[i64(v[i]) + 8] -= i % 3; } concat(flatten(a), $T(c + i64(s) % 9))"),
    ("var (s, q, c) = (fill(w, $T(0)), fill(h, $T(1)), fill(4, 0)); for i in 0..h { for j in 0..w { s[j] += m[i, j]; "
     "q[i] += m[i, j] * v[j]; } } for i in 0..h { for j in 0..min(i, w) { if m[i, j] > 0 { let k = i64(m[i, j]) & 3; "
     "c[k] = max(c[k], i + j); } } } concat(concat(s, q), $T(c))"),
    "permute(iota(40 + n % 20), (i64(v) * 7 + iota(n) & 255) % 40, i64(v), +)",
};

// Work that would be repeated, and arrays that would be copied or stored.
static const char *const growth_idioms[] = {
    ("let centred = generate((h, w), |i, j| if m[i, j] > 2 { m[i, j] - maximum(m[i]) } else { $T(sum(m[:, j])) }); "
     "[$T(sum(generate(h, |i| centred[i] * 2 - minimum(m[i]))))]"),
    ("var (u, s) = (v + 1, $T(0)); for i in 0..min(n, 40) { let old = u; u[i] = 0; s += old[(7 * i) % n]; "
     "if s > 3 { s -= maximum(v); } } concat(u, [s])"),
    ("var kept = v[:0]; for i in 0..min(n, 40) { if v[i] > 0 { kept = concat(kept, [v[i], 1]); } "
     "else if len(kept) > 2 { kept = kept[1:]; kept[0] += 1; } } map(kept, |x| if x > 5 { $T(sum(v)) } else { x })"),
    ("let few = v[:min(n, 40)]; var (rest, s) = (few, $T(sum(map(few, |p| abs(few - p))))); "
     "while len(rest) > 0 { if rest[0] > 1 && s < $T(sum(v * v)) { s += rest[0]; } rest = rest[1:]; } [s]"),
};

// Complex numbers, f16, powers and mixed comparisons. Every sum is of small whole numbers, and so exact.
static const char *const number_idioms[] = {
    "let z = complex(f64(v), f64(reverse(v))); let p = z * conj(z + I) - 2 * z ** 3; concat(p.re, p.im)",
    "let z = complex(f32(v), 1); let q = compute(z / (z - 3)); where(z == I, abs(q), q.re - q.im) * 8",
    "let z = complex(f64(m), f64(m * m)); concat(sum(z, axis(0)).im, flatten(cumsum(z * I)).re)",
    "let z = complex(f64(m[:min(h, 9)]), 2); (z @ transpose(conj(z))).im",
    "let z = c64(v); stencil(z + I, 0, |c| c[-1] * c[1] - c[0]).im",
    "let z = c128(v) * (1 - I); permute(fill(4, I), i64(v) & 3, z, +).im",
    "map(c64(v) / 4 + I, |c| { var (z, k) = (c, 0); while k < 9 && abs(z) < 4 { z = z * z + c; k += 1; } k })",
    "let x = compute(f16(v) / 3); f32(x * x + sqrt(abs(x))) * 512",
    "let x = f16(m); concat(sum(x, axis(1)), sort(maximum(x / 7, axis(1)))) * 8",
    "filter(scan(f16(v) * 0.3, max), |x| x != 0) * 10",
    "i32(v) ** u8(i64(v) & 7) + i32(i8(v) < u64(reverse(v))) - i32(u16(v) >= i16(v))",
};

static const Local *write_one_of(Writer *w, const char *const *forms, int count) {
    static const Type types[] = {PLICA_I16, PLICA_I32, PLICA_I64, PLICA_F64, PLICA_F64};
    static const int widths[] = {1, 3, 4, 7, 8, 16, 17, 33, 70};
    static const char operands[] = "let v = $3($T(i8(flatten($1)) >> 4)); let n = len(v); let w = $2; let h = n / w; "
                                   "let m = $3(reshape(v[:h * w], (h, w)));";
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return NULL;
    Type type = ROLL_AMONG(&w->dice, types);
    int width = ROLL_AMONG(&w->dice, widths);
    // The second spelling hides the width from the compiler.
    const char *width_text = one_in(&w->dice, 2) ? FORMAT("i64(%d)", width) : FORMAT("%d + i64(n == 1234567)", width);
    // An idiom may give several times as many elements as it says, which a chain of them would multiply.
    const char *source = array->name;
    if (array->shape.rank == 1 && !strcmp(array->shape.axes[0].text, "_"))
        source = FORMAT("%s[:min(len(%s), %lld)]", source, source, (long long)most_elements(array->shape));
    const char *bindings = FILL(w, type, operands, source, width_text, one_in(&w->dice, 3) ? "" : "compute");
    // Only a CPU keeps the last of the values that go to one place, so elsewhere those are made equal.
    const char *idiom = FILL(w, type, forms[roll_between(&w->dice, 0, count - 1)], w->for_cpu ? "" : " & 63");
    Extents any_length = {1, {{"_", most_elements(array->shape), .depth = 1}}};
    return write_let(w, type, any_length, FORMAT("{ %s %s(flatten({ %s })) }", bindings, type_name(type), idiom));
}

const Local *write_idiom(Writer *w) {
    return write_one_of(w, idioms, COUNT_OF(idioms));
}

const Local *write_algorithm_idiom(Writer *w) {
    return write_one_of(w, algorithm_idioms, COUNT_OF(algorithm_idioms));
}

const Local *write_box_filter(Writer *w) {
    static const char *const filter =
        "let u = concat(v, [3]); let q = 4 + n % 21; "
        "let y = compute(generate((h + 12, 30), |i, j| u[(i * w + j) % (n + 1)] + u[(i + j) % (n + 1)])); "
        "generate((h + 3, 29 - q), |i, j| $T(sum(y[i + 1:i + 10, j:j + q] * y[i:i + 9, j + 1:j + q + 1])) + "
        "minimum(y[i:i + 9, j + 2:j + q + 2]) + y[i, j])";
    return write_one_of(w, &filter, 1);
}

// Loops that make every row anew, first of whole matrices and then in a lambda. In some, the rows part ways.
const Local *write_row_loop(Writer *w) {
#define ROWS                                                               \
    "let u = concat(i64(v), [3]); let (p, q) = (17 + n % 20, 4 + n % 9); " \
    "var a = compute(generate((p, q), |i, j| u[(i * w + j) % (n + 1)] + j)); "
    static const char *const loops[] = {
        ROWS
        "var s = 1; while s < q { a = generate((p, q), |k, i| (a[k, (i ^ s) % q] - 2 * a[k, i] + k) % 11); "
        "s *= 2; } generate(p, |k| { var y = a[k]; for t in 0..q % 5 { y = (roll(y, t) + reverse(y) * 2) % 7; } y })",
        ROWS
        "var b = -a; for s in 1..n % 4 + 2 { (a, b) = (generate((p, q), |k, i| a[k, i / s] + b[k, i * s % q]), a); } "
        "generate(p, |k| { var (y, z) = (a[k], b[k]); for t in 0..3 + n % 2 { "
        "if t != n % 3 { (y, z) = (z, cumsum(y) % 9); } z[t] += k; } y - z })",
        ROWS
        "for s in 1..4 { a = generate((p, q), |k, i| a[k, i * (i + s) % q] + if i > s { a[k, i - s] } else { s }); } "
        "generate(p, |k| { var y = a[k]; for t in 0..(k + n) % 3 { y = reverse(y) + y * t; } y })",
    };
#undef ROWS
    return write_one_of(w, loops, COUNT_OF(loops));
}

const Local *write_lane_idiom(Writer *w) {
    return write_one_of(w, lane_idioms, COUNT_OF(lane_idioms));
}

const Local *write_small_idiom(Writer *w) {
    return write_one_of(w, small_idioms, COUNT_OF(small_idioms));
}

const Local *write_growth_idiom(Writer *w) {
    return write_one_of(w, growth_idioms, COUNT_OF(growth_idioms));
}

const Local *write_number_idiom(Writer *w) {
    return write_one_of(w, number_idioms, COUNT_OF(number_idioms));
}

const Local *write_gpu_loop_idiom(Writer *w) {
    return write_one_of(w, gpu_loop_idioms, COUNT_OF(gpu_loop_idioms));
}

const Local *write_gpu_idiom(Writer *w) {
    return write_one_of(w, gpu_idioms, COUNT_OF(gpu_idioms));
}
