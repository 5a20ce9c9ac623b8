<testsuite name="Mocha Tests" tests="3" failures="0" errors="1" skipped="1" timestamp="Sun, 27 Dec 2026 13:54:53 GMT" time="0.006">
<testcase classname="cart" name="adds" file="/app/cart.test.js" time="0"/>
<testcase classname="cart" name="rounds" file="/app/cart.test.js" time="0"><failure>off by a cent
Error: off by a cent</failure></testcase>
<testcase classname="cart" name="later" file="/app/cart.test.js" time="0"><skipped/></testcase>
</testsuite>
