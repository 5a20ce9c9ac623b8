<?xml version="1.0" encoding="UTF-8" ?>
<testsuites name="vitest tests" tests="3" failures="1" errors="0" time="0.005430595">
    <testsuite name="cart.test.mjs" timestamp="2026-12-27T13:57:03.207Z" tests="3" failures="1" errors="0" skipped="1" time="0.005430595">
        <testcase classname="cart.test.mjs" name="cart &gt; adds" time="0.001181876">
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; rounds" time="0.001051322">
            <failure message="off by a cent" type="Error">
Error: off by a cent
            </failure>
        </testcase>
        <testcase classname="cart.test.mjs" name="cart &gt; later" time="0">
            <skipped/>
        </testcase>
    </testsuite>
</testsuites>
