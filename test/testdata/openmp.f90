! Parallel regions in a module procedure, an external one and the main program.
module grid
contains
  subroutine relax(total)
    integer, intent(inout) :: total
    integer :: i
    !$omp parallel do reduction(+:total) num_threads(2)
    do i = 1, 100
      total = total + i
    end do
  end subroutine
end module

subroutine fill(values)
  integer, intent(out) :: values(100)
  !$omp parallel workshare num_threads(2)
  values = 3
  !$omp end parallel workshare
end subroutine

program regions
  use grid
  integer :: total, values(100), i
  total = 0
  do i = 1, 5
    call relax(total)
  end do
  call fill(values)
  !$omp parallel num_threads(2)
  !$omp atomic
  total = total + 1
  !$omp end parallel
  if (total /= 25252 .or. sum(values) /= 300) stop 99
  print '(a)', 'region grid::relax 5', 'region fill_ 1', 'region MAIN__ 1'
end program
