! Known shares of time, under a procedure with an automatic array.
module phases
contains
  subroutine large()
    real(8) :: start, now
    real(8), volatile :: x
    call cpu_time(start)
    now = start
    do while (now - start < 0.6)
      do i = 1, 1000000
        x = i
      end do
      call cpu_time(now)
    end do
    print '(a,f12.6)', '~phases::large ', now - start
  end subroutine

  subroutine medium()
    real(8) :: start, now
    real(8), volatile :: x
    call cpu_time(start)
    now = start
    do while (now - start < 0.3)
      do i = 1, 1000000
        x = -i
      end do
      call cpu_time(now)
    end do
    print '(a,f12.6)', '~phases::medium ', now - start
  end subroutine

  subroutine both(n)
    real(8), volatile :: work(n)
    work = 0
    call large()
    call medium()
    work = 1
  end subroutine
end module

program shares
  use phases
  call both(100 + command_argument_count())
end program
