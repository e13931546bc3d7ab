from concurrent.futures import ThreadPoolExecutor

from spanblame.service.telemetry.logs import _writer, one_write


def test_only_the_lines_of_the_thread_that_asks_are_held(capsys):
    with one_write(), ThreadPoolExecutor() as threads:
        _writer.info("first")
        threads.submit(_writer.info, "elsewhere").result()
        _writer.info("second")
        assert capsys.readouterr().err == "elsewhere\n"
    assert capsys.readouterr().err == "first\nsecond\n"
