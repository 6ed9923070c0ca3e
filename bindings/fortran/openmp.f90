! Runs Plica on OpenMP's threads, so that the two never compete for cores.
! It is an object of its own, so that only the programs which use it need OpenMP's library.
subroutine plica_on_openmp(user, count, task, state) bind(c)
    use, intrinsic :: iso_c_binding
    implicit none (type, external)
    type(c_ptr), value :: user, state
    integer(c_int), value :: count
    type(c_funptr), value :: task

    abstract interface
        subroutine plica_task(state, index) bind(c)
            import
            type(c_ptr), value :: state
            integer(c_int), value :: index
        end subroutine
    end interface
    procedure(plica_task), pointer :: run
    integer(c_int) :: index

    call c_f_procpointer(task, run)
    !$omp parallel do schedule(static, 1)
    do index = 0, count - 1
        call run(state, index)
    end do
end subroutine
