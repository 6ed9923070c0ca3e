! Runs on every rank of a job, and stops with an error unless the module plica_mpi gives the right answers.
! With an argument it only tests which of the mock driver's two GPUs each takes.
program from_fortran
    use, intrinsic :: iso_c_binding, only: c_int
    use, intrinsic :: iso_fortran_env, only: int64, real64
    use mpi_f08
    use plica
    use plica_mpi
    implicit none (type, external)
    character(*), parameter :: source = "export fn f(a: f64[n, w], from: i64[n]) -> (f64[n, w], f64) " // &
        "{ (gather(a, from), sum(a)) }"
    type(plica_context) :: context
    type(plica_program) :: program
    type(plica_function) :: f
    type(plica_mpi_job) :: job
    real(real64) :: a(3, 2), moved(3, 2), total
    integer(int64) :: from(2)
    integer :: rank, ranks, level, stat, turn
    interface
        integer(c_int) function plica_gpu_in_use() bind(c)
            import
        end function
    end interface

    call MPI_Init_thread(MPI_THREAD_FUNNELED, level)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks)
    call plica_mpi_context_create(MPI_COMM_WORLD, context)
    if (command_argument_count() > 0) then
        if (plica_gpu_in_use() /= modulo(rank, 2)) error stop "the rank has the wrong GPU"
        call plica_context_free(context)
        call MPI_Finalize()
        stop
    end if
    call plica_compile(source, program, context=context)
    call plica_find(program, "f", f)
    call plica_mpi_open(f, MPI_COMM_WORLD, [PLICA_BLOCK], [PLICA_BLOCK, PLICA_WHOLE], job, stat)
    if (stat /= PLICA_ERROR_ARGUMENT) error stop "too few parts passed"
    if (index(plica_last_error(), "but got 1 and 2") == 0) error stop "the message does not count the parts"
    call plica_mpi_open(f, MPI_COMM_WORLD, [PLICA_BLOCK, PLICA_BLOCK], [PLICA_BLOCK, PLICA_WHOLE], job)

    from = 2 * modulo(rank + 1, ranks) + [1, 0]
    do turn = 1, 2
        a(:, 1) = turn * 2 * rank
        a(:, 2) = turn * (2 * rank + 1)
        if (turn > 1) call plica_mpi_unchanged(job, 2)
        call plica_mpi_call(job, a, from, moved, total)
        if (any(nint(moved(3, :)) /= turn * from)) error stop "the wrong rows came"
        if (nint(total) /= turn * 3 * ranks * (2 * ranks - 1)) error stop "the total is wrong"
    end do

    if (rank == 0) call plica_mpi_call(job, a, stat=stat)
    if (rank /= 0) call plica_mpi_call(job, a, from, moved, total, stat=stat)
    if (stat /= PLICA_ERROR_ARGUMENT) error stop "one rank's error did not reach all"

    call plica_mpi_close(job)
    call plica_free(program)
    call plica_context_free(context)
    call MPI_Finalize()
end program
