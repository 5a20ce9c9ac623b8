"""Runs unittest with the arguments after the first, and writes JUnit XML to the first."""

import os
import sys
import unittest
from xml.etree import ElementTree


class Result(unittest.TextTestResult):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.passes = []

    def addSuccess(self, test):
        super().addSuccess(test)
        self.passes.append((test, ""))


class Runner(unittest.TextTestRunner):
    resultclass = Result


def write(result, path):
    suite = ElementTree.Element("testsuite")
    outcomes = [(None, result.passes), ("failure", result.failures + result.errors), ("skipped", result.skipped)]
    for tag, tests in outcomes:
        for test, text in tests:
            # A subtest counts for the test that it is in.
            case = ElementTree.SubElement(suite, "testcase", name=getattr(test, "test_case", test).id())
            if tag:
                ElementTree.SubElement(case, tag).text = text
    ElementTree.ElementTree(suite).write(path, encoding="utf-8")


if __name__ == "__main__":
    sys.path[0] = os.getcwd()
    report = sys.argv.pop(1)
    result = unittest.main(module=None, testRunner=Runner, exit=False).result
    write(result, report)
    sys.exit(not result.wasSuccessful())
