! Plica across the ranks of an mpi_f08 communicator; plica_mpi.h has the rules. Axes are reversed, so a block of
! a(nx, ny) is a(:, first:last). Every routine but plica_mpi_unchanged is collective, and `stat` is as in the module plica.

#include "names.inc"

module plica_mpi
    use, intrinsic :: iso_c_binding
    use mpi_f08, only: MPI_Comm
    use plica, only: plica_context, plica_function
    implicit none (type, external)
    private
    public :: plica_mpi_context_create, plica_mpi_open, plica_mpi_call, plica_mpi_unchanged, plica_mpi_close

    integer(c_int), parameter, public :: PLICA_WHOLE = 0, PLICA_BLOCK = 1, PLICA_GRID = 2

    type, public, bind(c) :: plica_mpi_job
        type(c_ptr) :: handle = c_null_ptr
        type(c_ptr), private :: function = c_null_ptr
    end type

    ! These are in mpi.c.
    interface
        ! plica_call for the arrays that the ranks' blocks make together.
        module subroutine plica_mpi_call(job, EIGHT(a), EIGHT(b), q, FIVE_HUNDRED_AND_TWELVE, counts, stat)
            type(plica_mpi_job), intent(in) :: job
            type(*), dimension(..), optional, target :: EIGHT(a), EIGHT(b), q, FIVE_HUNDRED_AND_TWELVE
            integer(c_int64_t), intent(out), optional :: counts(:)
            integer(c_int), intent(out), optional :: stat
        end subroutine

        ! Promises that the next call's argument at `position`, counting from 1, has the elements that it had last time.
        subroutine plica_mpi_unchanged(job, position, stat) bind(c, name="plica_fortran_mpi_unchanged")
            import
            type(plica_mpi_job), intent(in) :: job
            integer(c_int), value :: position
            integer(c_int), intent(out), optional :: stat
        end subroutine

        subroutine plica_mpi_close(job) bind(c, name="plica_fortran_mpi_close")
            import
            type(plica_mpi_job), intent(inout) :: job
        end subroutine

        subroutine create_context(comm, context, stat) bind(c, name="plica_fortran_mpi_context_create")
            import
            integer(c_int), value :: comm
            type(plica_context), intent(out) :: context
            integer(c_int), intent(out), optional :: stat
        end subroutine

        subroutine open_job(function, comm, arguments, argument_count, results, result_count, job, stat) &
            bind(c, name="plica_fortran_mpi_open")
            import
            type(plica_function), intent(in) :: function
            integer(c_int), value :: comm, argument_count, result_count
            integer(c_int), intent(in) :: arguments(*), results(*)
            type(plica_mpi_job), intent(out) :: job
            integer(c_int), intent(out), optional :: stat
        end subroutine
    end interface

contains

    ! By default, the ranks that may run on the same cores divide them.
    subroutine plica_mpi_context_create(comm, context, stat)
        type(MPI_Comm), intent(in) :: comm
        type(plica_context), intent(out) :: context
        integer(c_int), intent(out), optional :: stat
        call create_context(comm%MPI_VAL, context, stat)
    end subroutine

    ! Takes a part for each argument and each result. With PLICA_GRID, the first axis of `comm` cuts the last of an array.
    subroutine plica_mpi_open(function, comm, arguments, results, job, stat)
        type(plica_function), intent(in) :: function
        type(MPI_Comm), intent(in) :: comm
        integer(c_int), intent(in) :: arguments(:), results(:)
        type(plica_mpi_job), intent(out) :: job
        integer(c_int), intent(out), optional :: stat
        call open_job(function, comm%MPI_VAL, arguments, size(arguments), results, size(results), job, stat)
    end subroutine
end module
