! Foreign functions written in Fortran, and calls that run on OpenMP's threads.
module foreign
    use, intrinsic :: iso_c_binding
    use omp_lib, only: omp_in_parallel
    use plica
    implicit none
    character(:), allocatable :: printed
contains
    subroutine keep(line)
        character(*), intent(in) :: line
        printed = printed//line//"|"
    end subroutine

    subroutine scaled_transpose(arguments, results, stat)
        type(plica_array), intent(in) :: arguments(:), results(:)
        integer, intent(inout) :: stat
        real(c_double), pointer :: a(:, :), factor, transposed(:, :)
        call c_f_pointer(arguments(1)%data, a, plica_shape(arguments(1)))
        call c_f_pointer(arguments(2)%data, factor)
        call c_f_pointer(results(1)%data, transposed, plica_shape(results(1)))
        transposed = factor*transpose(a)
        if (factor < 0) stat = PLICA_ERROR_ASSERT
    end subroutine

    real(c_double) function if_on_openmp(x) bind(c)
        real(c_double), value :: x
        if_on_openmp = merge(x, 0d0, omp_in_parallel())
    end function
end module

program test_contexts
    use foreign
    use omp_lib, only: omp_set_num_threads
    implicit none
    type(plica_context) :: context
    type(plica_program) :: compiled
    type(plica_function) :: f
    real(c_double) :: a(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3]), b(3, 2), total
    integer :: stat, calls = 4

    call plica_bind("flip", scaled_transpose)
    call plica_compile("extern fn flip(a: f64[h, w], k: f64) -> f64[w, h];&
                       & export fn f(a: f64[h, w], k: f64) -> f64[w, h] { flip(a + 1, k) }", compiled)
    call plica_find(compiled, "f", f)
    call plica_call(f, a, 2d0, b)
    if (any(nint(b - 2*transpose(a + 1)) /= 0)) error stop "a step"
    call plica_call(f, a, -2d0, b, stat=stat)
    if (stat /= PLICA_ERROR_ASSERT) error stop "a step that fails"
    call plica_free(compiled)

    call plica_compile("const A = 0; type T = i8; export fn f() -> T { A }", compiled, define=[character(9) :: "A=2.5", "T=f64"])
    call plica_find(compiled, "f", f)
    call plica_call(f, total)
    if (nint(2*total) /= 5) error stop "the host's constants"
    call plica_free(compiled)

    call plica_compile("export fn f(inout a: f64[h, w], inout calls: i64) { a[0] += a[1]; calls += 1; }", compiled)
    call plica_find(compiled, "f", f)
    call plica_call(f, a(:, 3:1:-2), calls)
    if (any(nint(a(:, 3)) /= [6, 8]) .or. calls /= 5) error stop "inout"
    call plica_free(compiled)

    printed = ""
    call plica_bind_printer(keep)
    call plica_compile('export fn f(z: c128) { print("z = {}", z.im); print(""); }', compiled)
    call plica_bind_printer()
    call plica_find(compiled, "f", f)
    call plica_call(f, (1d0, 2d0))
    if (printed /= "z = 2||") error stop "a printer"
    call plica_free(compiled)

    call omp_set_num_threads(2)
    call plica_context_create(context, threads=2, parallel_for=plica_on_openmp)
    call plica_bind_scalar("seen", c_funloc(if_on_openmp), context)
    call plica_compile("", compiled, threads=2, context=context, stat=stat)
    if (stat /= PLICA_ERROR_ARGUMENT) error stop "threads beside a context"
    call plica_compile("extern fn seen(x: f64) -> f64; export fn f(n: i64) -> f64 { sum(map(iota(n), |i| seen(f64(i % 2)))) }", &
                       compiled, context=context)
    call plica_context_free(context)
    call plica_find(compiled, "f", f)
    call plica_call(f, 2000000, total)
    if (total < 500000) error stop "the threads of OpenMP"
    call plica_free(compiled)
end program
