! A dot product through the Fortran module. Reads a length, calls per batch and batches; prints seconds and the total.
program dot
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use plica
    implicit none

    type(plica_program) :: compiled
    type(plica_function) :: function
    real(real64), allocatable :: x(:), y(:)
    real(real64) :: total, best
    integer(int64) :: start, finish, rate
    integer :: length, calls, batches, batch, i

    read *, length, calls, batches
    allocate (x(length), y(length), source=2.0_real64)
    call plica_compile_file("bench/programs/dot.plica", compiled)
    call plica_find(compiled, "main", function)
    best = huge(best)
    do batch = 1, batches
        call system_clock(start, rate)
        do i = 1, calls
            call plica_call(function, x, y, total)
        end do
        call system_clock(finish)
        best = min(best, real(finish - start, real64)/rate/calls)
    end do
    call plica_free(compiled)
    print *, best, total
end program
