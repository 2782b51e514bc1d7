"""Opens each HTML report in headless Chromium. Run by CTest, with the folder of the built programs."""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import inputs
from inputs import HOSTILE

SKIPPED = 77
PROGRAMS = Path(os.environ["WARPSMITH_PROGRAMS"])
EXAMPLES = Path(__file__).parents[2] / "examples/pipeline"
CSS = "css selector"


class Pages(unittest.TestCase):
    browser: Any
    folder: Path

    @classmethod
    def setUpClass(cls) -> None:
        from selenium import webdriver
        from selenium.webdriver.chrome.service import Service

        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        options = webdriver.ChromeOptions()
        # Chromium's sandbox refuses root, whom CI runs as. No name resolves, so nothing can be fetched.
        for flag in ["--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1280,1000"]:
            options.add_argument(flag)
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND")
        options.add_argument("--disable-background-networking")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertIsNone(self.browser.execute_script("return window.hacked"))
        self.assertEqual(self.all("img, link, [src], [href]"), [])

    def file(self, name: str, content: str) -> Path:
        (self.folder / name).write_text(content)
        return self.folder / name

    def warpsmith(self, *arguments: str | Path, exit_code: int = 0) -> None:
        folders = {"XDG_DATA_HOME": str(self.folder), "XDG_CACHE_HOME": str(PROGRAMS.parent / "test-cache")}
        command = [PROGRAMS / "warpsmith", *arguments]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | folders, check=False)
        self.assertEqual(done.returncode, exit_code, done.stderr)

    def open(self, *arguments: str | Path, exit_code: int = 0) -> None:
        page = self.folder / "page.html"
        self.warpsmith(*arguments, "-o", page, exit_code=exit_code)
        self.browser.get(page.as_uri())

    def all(self, selector: str) -> list[Any]:
        return list(self.browser.find_elements(CSS, selector))

    def text(self, selector: str) -> str:
        return str(self.all(selector)[0].text)

    def click(self, label: str, within: Any = None) -> None:
        (within or self.browser).find_element("xpath", f".//button[text()='{label}']").click()

    def section(self, title: str) -> Any:
        return self.browser.find_element("xpath", f"//section[h2='{title}']")

    def column(self, section: Any, title: str) -> list[str]:
        number = [header.text for header in section.find_elements(CSS, "th")].index(title) + 1
        return [cell.text for cell in section.find_elements(CSS, f"td:nth-child({number})")]

    def check_table(self, title: str, by: str, names: str, ascending: list[str]) -> None:
        """It sorts both ways by the column `by`, and filters down to the hostile name."""
        section = self.section(title)
        for expected in [ascending, ascending[::-1]]:
            self.click(by, section)
            self.assertEqual(self.column(section, names), expected)
        section.find_element(CSS, "input").send_keys("ONERROR hacked")
        self.assertEqual(self.column(section, names), [HOSTILE])

    def test_analyze(self) -> None:
        self.open("analyze", self.file("trace.json", inputs.trace(20)))
        self.assertIn("healthy", self.text("h1"))
        self.check_table("Kernels", "Mean", "Kernel", ["gamma", "alpha", HOSTILE])
        self.assertIn("warpsmith extract '</script>", self.text(".command code"))
        self.browser.execute_script(
            "navigator.clipboard.writeText = async (text) => { window.copied = text; }"
        )
        self.click("Copy")
        self.assertEqual(self.browser.execute_script("return window.copied"), self.text(".command code"))

    def test_timeline_zooms_and_names_what_is_pointed_at(self) -> None:
        from selenium.webdriver import ActionChains

        self.open("analyze", self.file("trace.json", inputs.trace(20)))
        self.click("All")
        self.assertEqual(self.text(".range"), "59.9 ms of 59.9 ms")
        self.click("Zoom in")
        self.assertEqual(self.text(".range"), "15.0 ms of 59.9 ms")
        # The middle of the view is at 30 ms, where a step starts; 120 pixels further on is 1.8 ms into it.
        pointer = ActionChains(self.browser).move_to_element(self.all("canvas")[0])
        pointer.move_by_offset(75 + 120, 12).perform()
        self.assertEqual(self.all("output")[0].get_attribute("textContent"), f"2.00 ms at 30.9 ms: {HOSTILE}")

    def test_timeline_has_lanes_for_the_host(self) -> None:
        from selenium.webdriver import ActionChains

        self.open("analyze", self.file("trace.json", inputs.trace_with_host()))
        canvas = self.all("canvas")[0]
        self.browser.execute_script("arguments[0].scrollIntoView()", canvas)
        # Below the axis, which is as high as a lane of the host's.
        for lane, name in enumerate([HOSTILE, "aten::item", "cudaStreamSynchronize", "alpha"]):
            offset = 24 * lane + 36 - canvas.size["height"] // 2
            ActionChains(self.browser).move_to_element(canvas).move_by_offset(75, offset).perform()
            self.assertEqual(self.all("output")[0].get_attribute("textContent").partition(": ")[2], name)

    def test_timeline_stays_quick_with_a_million_launches(self) -> None:
        self.open("analyze", self.file("large.json", inputs.trace(333_334)))
        self.assertIn("1000002 launches", self.text("header"))
        frame_ms = self.browser.execute_script(
            """const [zoomIn, , , all] = document.querySelectorAll(".timeline button");
            const times = [];
            for (let i = 0; i < 40; i++) {
              const start = performance.now();
              (i % 4 ? zoomIn : all).click();
              times.push(performance.now() - start);
            }
            return times.sort((a, b) => a - b)[20];"""
        )
        size_mb = (self.folder / "page.html").stat().st_size / 1e6
        print(f"A million launches: {size_mb:.1f} MB, {frame_ms:.1f} ms a frame")
        self.assertLess(frame_ms, 100)

    def test_bench(self) -> None:
        self.open("report", self.file("run.json", inputs.results()))
        self.assertEqual(self.text("h1"), "warpsmith runs at 1.100x the vendor's speed over 3 cases")
        self.check_table("Cases", "warpsmith", "Case", ["gamma", "alpha", HOSTILE])
        dots = [dot.get_attribute("textContent") for dot in self.all("line title")]
        self.assertIn(f"{HOSTILE}: 1.100x", dots)
        self.assertIn(f"{HOSTILE}, warpsmith: 8.59 TFLOP/s", dots)

    def test_compare(self) -> None:
        runs = [self.file("old.json", inputs.results()), self.file("<b>.json", inputs.results(1.2))]
        self.open("compare", *runs, "--kernel", "warpsmith", exit_code=1)
        self.assertEqual(self.text("h1"), "FAIL: 1 regression")
        self.assertIn("<b>.json against", self.text("figure"))
        self.check_table("Cases", "Candidate", "Case", ["gamma", "alpha", HOSTILE])

    def test_a_long_table_sorts_and_filters_rows_that_are_not_shown(self) -> None:
        baseline = self.file("old.log", inputs.ck_log([1000] * 1000))
        self.open("compare", baseline, self.file("new.log", inputs.ck_log([1000 + i for i in range(1000)])))
        self.assertEqual(self.text(".tools span"), "100 of 1000 rows")
        self.click("Speed-up")
        self.assertIn("Gemm<0>", self.text("tbody tr"))
        self.click("Show more")
        self.assertEqual(len(self.all("tbody tr")), 400)
        self.all("input")[0].send_keys("<777>")
        self.assertIn("1.777x", self.text("tbody"))

    def test_replay(self) -> None:
        reproducer = self.folder / "blur"
        self.warpsmith("extract", "blur_rows", "-o", reproducer, "--", PROGRAMS / "pipeline_opencl")
        variant = EXAMPLES / "blur_rows_fast.cl"
        self.open("replay", reproducer, "--variant", variant, "-n", "6", "--retries", "0")
        self.assertIn("PASS: the variant matches", self.text("header"))
        section = self.section("Times")
        self.click("Kernel", section)
        self.click("Kernel", section)
        self.assertEqual(self.column(section, "Kernel")[:2], ["variant", "original"])
        section.find_element(CSS, "input").send_keys("orig")
        self.assertEqual(self.column(section, "Kernel"), ["original"])

    def test_the_theme_follows_the_system_and_then_the_button(self) -> None:
        self.open("report", self.file("run.json", inputs.results()))
        paper = "return getComputedStyle(document.querySelector('.fill-paper')).fill"
        dark = {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", dark)
        self.assertNotEqual(self.browser.execute_script(paper), "rgb(255, 255, 255)")
        self.click("Light or dark")
        self.assertEqual(self.browser.execute_script(paper), "rgb(255, 255, 255)")


if __name__ == "__main__":
    if not find_spec("selenium") or not shutil.which("chromedriver"):
        print("These tests need the packages chromium, chromium-driver and python3-selenium")
        sys.exit(1 if os.environ.get("WARPSMITH_REQUIRE_BROWSER") == "1" else SKIPPED)
    unittest.main()
