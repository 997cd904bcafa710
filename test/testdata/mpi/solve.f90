! Solves a system with ScaLAPACK on a 2 by 2 grid. Every unknown is 1.
program solve
  implicit none
  integer, parameter :: n = 96, nb = 8, half = n / 2
  integer :: context, rows, columns, row, column, info, i, j, da(9), db(9), pivots(half + nb)
  double precision :: a(half, half), b(half, 1), error(1)

  call blacs_get(-1, 0, context)
  call blacs_gridinit(context, 'R', 2, 2)
  call blacs_gridinfo(context, rows, columns, row, column)
  call descinit(da, n, n, nb, nb, 0, 0, context, half, info)
  call descinit(db, n, 1, nb, nb, 0, 0, context, half, info)
  do i = 1, n
    do j = 1, n
      call pdelset(a, i, j, da, element(i, j))
    end do
    call pdelset(b, i, 1, db, sum([(element(i, j), j = 1, n)]))
  end do
  call pdgesv(n, 1, a, 1, 1, da, pivots, b, 1, 1, db, info)
  error = 0
  if (column == 0) error = maxval(abs(b - 1))
  call dgsum2d(context, 'A', ' ', 1, 1, error, 1, -1, -1)
  if (info /= 0 .or. error(1) > 1d-10) print '(a)', 'CHECK FAILED'
  if (row + column == 0) print '(a, es24.16)', 'error ', error
  call blacs_exit(0)
contains
  double precision function element(i, j)
    integer, intent(in) :: i, j
    element = 1d0 / (i + 2 * j)
    if (i == n + 1 - j) element = 4
  end function
end program
