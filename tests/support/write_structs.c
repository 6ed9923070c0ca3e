// Random statements on an array of structs. The interpreter sees only what the front end makes of those, so each is
// written a second time, on an array for each field, and the program asserts that the two agree.
#include "tests/support/writer.h"

const char RANDOM_STRUCT[] = "struct Record { v: i64[3], m: i64 }";

// `s` is a Record[k], with the fields `v` and `m`. `r` is one Record, `ix` a permutation and `j` an index. $1 is a
// small number, and $2 an index into a field.
static const struct {
    const char *with_structs, *plain;
} steps[] = {
    {"s[j].v[$2] += $1;", "v[j, $2] += $1;"},
    {"s[j] = r;", "v[j] = r.v; m[j] = r.m;"},
    {"(s[0], s[j].m) = (s[j], s[0].m);", "let old = m[0]; v[0] = v[j]; m[0] = m[j]; m[j] = old;"},
    {"s[1:] = s[:END - 1];", "v[1:] = v[:k - 1]; m[1:] = m[:k - 1];"},
    {"s[::2].v[:, $2] ^= s[::2].m;", "v[::2, $2] ^= m[::2];"},
    {"s.m += s.v[:, $2];", "m += v[:, $2];"},
    {"s[s.m % 3 == $2] = r;",
     "v = where(m[:, NEW] % 3 == $2 + 0 * v, r.v[NEW, :], v); m = where(m % 3 == $2, r.m, m);"},
    {"s[s.m > $1].v *= 3;", "v = map(m, iota(k), |x, i| if x > $1 { 3 * v[i] } else { v[i] });"},
    {"s.v[s.v & 1 == 0] += $1;", "v += where(v & 1 == 0, $1, 0);"},
    {"s = s[ix];", "(v, m) = (gather(v, ix), gather(m, ix));"},
    {"s[ix] = s;", "(v, m) = (scatter(v, ix, v), scatter(m, ix, m));"},
    {"s[ix].v[:, $2] = s.m;", "v[:, $2] = scatter(v[:, $2], ix, m);"},
    {"s.v = s.v[:, [2, 0, $2]];", "v = transpose([v[:, 2], v[:, 0], v[:, $2]]);"},
    {"s = 3 * s + r;", "(v, m) = (3 * v + r.v[NEW, :], 3 * m + r.m);"},
    {"s = where(s.m & 2 == 0, s, reverse(s));",
     "v = map(m, iota(k), |x, i| v[where(x & 2 == 0, i, k - 1 - i)]); m = where(m & 2 == 0, m, reverse(m));"},
    {"s = map(s, |p| Record(p.v * p.m + $1, sum(p.v)));", "(v, m) = (v * m[:, NEW] + $1, sum(v, axis(1)));"},
    {"s = map(map(s, |p| Record(p.v + p.m, p.m)), |p| Record(reverse(p.v), p.v[$2]));",
     "v += m[:, NEW]; m = v[:, $2]; v = reverse(v, axis(1));"},
    {"s = map(s, |p| { var q = p; for t in 0..p.m & 3 { q.v[t] += q.m; } q });",
     "v += where(iota(3)[NEW, :] < m[:, NEW] & 3, m[:, NEW], 0);"},
    {"s.m = map(map(s, |p| (p.v - $1, p.m)), |u, x| dot(u, u) + x);", "m += sum((v - $1) * (v - $1), axis(1));"},
    {"s = concat(filter(s, |p| p.m > $1), filter(s, |p| p.m <= $1));",
     "v = concat(compact(v, m > $1), compact(v, m <= $1)); m = concat(compact(m, m > $1), compact(m, m <= $1));"},
    {"s = sort_by_key(s.m, s).1;", "v = gather(v, argsort(m)); m = sort(m);"},
    {"s = stencil(s, r, |c| c[1] - c[0]);", "v = concat(v[1:], [r.v]) - v; m = concat(m[1:], [r.m]) - m;"},
    {"s = cumsum(s);", "(v, m) = (cumsum(v, axis(0)), cumsum(m));"},
    {"s[j] = fold(s, |p, q| Record(max(p.v, q.v), p.m ^ q.m));", "v[j] = maximum(v, axis(0)); m[j] = fold(m, ^);"},
    {"s.v = scan(s.v, |p, q| [p[0] * q[0], p[1] * q[0] + q[1], p[2] + q[2]]);",
     "let (p, q) = unzip(scan(zip(v[:, 0], v[:, 1]), |(a, b), (c, d)| (a * c, b * c + d))); "
     "v = transpose([p, q, cumsum(v[:, 2])]);"},
    {"s = permute(s, ix / 2, s, +);", "(v, m) = (permute(v, ix / 2, v, +), permute(m, ix / 2, m, +));"},
};

const Local *write_structs(Writer *w) {
    static const char form[] = "{ let x = concat(i64(u8(flatten($1)))[:min(size($1), 70)], [7]); let k = len(x); "
                               "let (r, ix, j) = (Record([1, x[0], 3], 4), argsort(x), x[0] % k); "
                               "var (v, m) = (generate((k, 3), |i, c| x[(i + c) % k] - c), x); var s = Record(v, m); "
                               "$4 { $2 } $4 { $3 } assert(all(s.v == v) && all(s.m == m)); "
                               "map(map(s, |p| Record(p.v * p.m, p.m)), |p| sum(p.v) + p.m) }";
    static const char *const openings[] = {"if true", "if true", "for _ in 0..j % 3", "if j > 0"};
    const Local *array = pick_array(w, 1, TOP_RANK);
    if (!array)
        return NULL;
    const char *with_structs = NULL, *plain = NULL;
    for (int64_t count = roll_between(&w->dice, 1, 3); count > 0; count--) {
        int64_t step = roll_between(&w->dice, 0, COUNT_OF(steps) - 1);
        const char *number = FORMAT("%d", (int)roll_between(&w->dice, 0, 99));
        const char *member = FORMAT("%d", (int)roll_between(&w->dice, 0, 2));
        with_structs = listed(with_structs, " ", TEXT(w, steps[step].with_structs, number, member));
        plain = listed(plain, " ", TEXT(w, steps[step].plain, number, member));
    }
    const char *text = TEXT(w, form, array->name, with_structs, plain, ROLL_AMONG(&w->dice, openings));
    return write_let(w, PLICA_I64, (Extents){1, {{"_", 71, .depth = 1}}}, text);
}
