<?xml version="1.0" encoding="utf-8"?>
<testsuites>
	<testsuite name="cart" time="0.015968" disabled="0" errors="0" tests="3" failures="1" skipped="1">
		<testcase name="adds" time="0.001432" classname="test"/>
		<testcase name="rounds" time="0.000499" classname="test" failure="off by a cent">
			<failure type="testCodeFailure" message="off by a cent">
Error [ERR_TEST_FAILURE]: off by a cent
    at async Promise.all (index 0) {
  code: 'ERR_TEST_FAILURE',
  failureType: 'testCodeFailure',
  cause: [Error: off by a cent]
}
			</failure>
		</testcase>
		<testcase name="later" time="0.000308" classname="test">
			<skipped type="skipped" message="true"/>
		</testcase>
	</testsuite>
	<!-- tests 3 -->
	<!-- suites 1 -->
	<!-- pass 1 -->
	<!-- fail 1 -->
	<!-- cancelled 0 -->
	<!-- skipped 1 -->
	<!-- todo 0 -->
	<!-- duration_ms 236.314589 -->
</testsuites>
