package emulated

// These are patterns as for go test -run.

var everyTest = []string{"Test"}

// usualTests run on the machine with small pages.
var usualTests = []string{
	// The stub and the breakpoints.
	"TestEveryLinking/^(gcc_-fno-PIE_-no-pie|gcc_-fPIE_-static-pie|clang|musl-gcc)$",
	"TestHardEntries", "TestTheConservativeProloguePolicy", "TestEveryRegisterSurvives", "TestCallingConventions/gcc",
	"TestScalableVectorsSurvive", "TestDeepTailCallsAndRecursion/gcc", "TestInclusiveAndExclusiveTime/clock",
	"TestIFUNC/^gcc(_-static)?$", "TestDelicateLibcFunctionsAsTargets/(memcpy|vfork)", "TestGoProgramsAreCounted",
	"TestExceptionsPassThroughTargets/(^g..(_-static)?$|=libc..$)", "TestThreadExitAndCancel/^g..$", "TestBacktraceSees/^gcc$",
	"TestLongjmp/^gcc$", "TestTimeUpToANonLocalExit/longjmp", "TestCoroutines/gcc",
	// Signals and system calls.
	"TestSignalHandlersCallTargets/timer_high", "TestAProgramWithItsOwnSIGTRAPHandler/trap",
	"TestASignalSentToPeakIsPassedOn",
	// Processes and libraries.
	"TestChildrenAndNewImages/^(fork|posix_spawn)$", "TestASetuidProgramKeepsItsPrivilege/named", "TestLateLibrariesAreCaught/reload",
	"TestEveryEndingLeaves/(crash|trap)", "TestTheProgramOutlivesAKilledPeak",
	// Attaching.
	"TestAttachCountsTheCalls/^gcc$", "TestACallInFlightAtDetach", "TestExceptionsPassThroughCallsInFlight/^g..$",
	"TestAttachAndDetachDoNotDisturb/(epoll_wait|write)", "TestAStoppedProcessStaysStopped", "TestPeakIsKilledWhileItAttaches",
	"TestAttachAbortsARestartableSequence", "TestBlockingCallsEndAsTheyWouldAlone",
	// The overhead ladder.
	"TestTheDefaultBudgetKeepsCounts", "TestATinyFunctionIsDetached", "TestReattachAfterTheCooldown",
	// The measurements.
	"TestSampledStacksReachTheirRoot/(a_signal_frame|thunks)",
	"TestMemoryOfKnownAllocations/^gcc$", "TestCallPathsAreExact/^g.._(tail|leaving)", "TestOpenMPConstructsAreCounted/^gcc_openmp.c$",
}

// protectionTests run where pages are larger, and all samples have landing pads and sign their return addresses.
var protectionTests = []string{
	"TestGuardedPagesAndSignedReturns", "TestALibraryAmidLargeOnes", "TestEveryLinking/^gcc_-(static|fPIE_-pie)$", "TestDeepTailCallsAndRecursion/gcc",
	"TestExceptionsPassThroughTargets/(^g..$|=libc..$)", "TestBacktraceSees/^gcc$", "TestLateLibrariesAreCaught/reload",
	"TestChildrenAndNewImages/^fork$", "TestAttachCountsTheCalls/^gcc$", "TestExceptionsPassThroughCallsInFlight/^g..$",
	"TestSampledStacksReachTheirRoot/a_signal_amid",
}

// unsuitedTests are left out even of everyTest.
var unsuitedTests = []string{
	// Debian's kernels do not let these calls be restarted; see docs/arm64.md.
	"TestIgnoredSignalsDoNotDisturb", "TestCancellingAnInterruptedWrite", "TestATimeoutExpiresUnderSignals", "TestAttachAndDetachDoNotDisturb/recv",
	// These judge shares of time.
	"TestSampledSharesAreTheKnownOnes", "TestSampledFortran", "TestSamplingWherePerfEventsAreForbidden", "TestOpenMPImbalanceAgrees",
}
