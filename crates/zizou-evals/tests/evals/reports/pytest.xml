<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"><testsuite name="pytest" errors="0" failures="1" skipped="1" tests="3" time="0.072" timestamp="2026-12-27T13:54:52.940167+00:00"><testcase classname="test_cart" name="test_adds" time="0.001" /><testcase classname="test_cart" name="test_rounds" time="0.001"><failure message="AssertionError: off by a cent&#10;assert False">&gt;   def test_rounds(): assert False, "off by a cent"
                       ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
E   AssertionError: off by a cent
E   assert False

test_cart.py:3: AssertionError</failure></testcase><testcase classname="test_cart" name="test_later" time="0.001"><skipped type="pytest.skip" message="unconditional skip">/app/test_cart.py:4: unconditional skip</skipped></testcase></testsuite></testsuites>