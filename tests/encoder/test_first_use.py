import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import save_file

from config.encoder import SHIPPED_ADAPTER, EncoderSettings
from config.section import ConfigError
from pipeline.guard.encoder.cache import BASE_FILES
from pipeline.guard.encoder.judge import EncoderJudge


def check(*options, **environment):
    return subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "bot", "check", "--jsonl", *options],
        input='{"id": 1, "text": "how do i tell Wendeline that her slides are too long"}',
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )


@pytest.fixture
def dead_hub():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unheard.getsockname()[1]}"


def test_a_folder_is_converted_once_with_no_network_and_no_pytorch(tmp_path, base, dead_hub):
    (tmp_path / "base").symlink_to(base)
    config = tmp_path / "sluice.toml"
    config.write_text('cache_dir = "cache"\n[judge.encoder]\nbase = "base"')
    # CTranslate2's converter uses PyTorch where it finds it, as on a machine that trains.
    (tmp_path / "torch.py").write_text("raise ImportError")

    first = check("--config", config, HF_ENDPOINT=dead_hub, PYTHONPATH=str(tmp_path))
    second = check("--config", config, HF_ENDPOINT=dead_hub)

    for run in (first, second):
        assert json.loads(run.stdout)["outbound"] == "how do i tell [PERSON_1] that her slides are too long"
    assert "encoder.convert" in first.stderr and "encoder.convert" not in second.stderr
    assert " torch\n" not in second.stderr
    assert "the small model judges alone" in second.stderr


@pytest.mark.usefixtures("encoder")
def test_a_second_start_does_not_ask_the_hub(tmp_path, dead_hub):
    (tmp_path / "sluice.toml").touch()
    run = check("--config", tmp_path / "sluice.toml", HF_ENDPOINT=dead_hub)

    assert json.loads(run.stdout)["level"] == "B"
    assert "huggingface_hub" not in run.stderr


def test_an_unreachable_hub_is_explained(tmp_path, dead_hub):
    (tmp_path / "sluice.toml").write_text('cache_dir = "cache"')
    run = check("--config", tmp_path / "sluice.toml", HF_ENDPOINT=dead_hub)

    assert run.returncode and not run.stdout
    assert "Cannot download" in run.stderr and "Traceback" not in run.stderr


def test_a_folder_that_lacks_files_names_them(tmp_path):
    (tmp_path / "config.json").touch()

    with pytest.raises(ConfigError, match=r"lacks model\.safetensors, sentencepiece"):
        EncoderJudge.load(EncoderSettings(base=str(tmp_path)), tmp_path / "cache")


@pytest.mark.parametrize("damaged", BASE_FILES)
def test_a_damaged_base_leaves_no_model_behind(tmp_path, base, damaged):
    for name in set(BASE_FILES) - {damaged}:
        (tmp_path / name).symlink_to(base / name)
    (tmp_path / damaged).write_text("<html>not found</html>")

    with pytest.raises(ConfigError, match="is damaged"):
        EncoderJudge.load(EncoderSettings(base=str(tmp_path)), tmp_path / "cache")
    assert not list(tmp_path.glob("cache/encoder/*/model.bin"))


@pytest.mark.parametrize("content", [None, b"", b"version https://git-lfs"])
def test_an_unreadable_adapter_names_the_setting(tmp_path, content):
    adapter = tmp_path / "ours.safetensors"
    if content is not None:
        adapter.write_bytes(content)

    with pytest.raises(ConfigError, match=r"judge\.encoder\.adapter"):
        EncoderJudge.load(EncoderSettings(adapter=adapter), tmp_path)


def test_an_adapter_of_an_earlier_version_names_the_command_that_retrains_it(tmp_path):
    adapter = tmp_path / "ours.safetensors"
    save_file({"layers.0.mix.up": np.zeros((384, 24), np.float16)}, adapter, metadata={"calibration": "{}"})

    with pytest.raises(ConfigError, match=r"python -m training\.train YOUR_EXAMPLES --output .*ours"):
        EncoderJudge.load(EncoderSettings(adapter=adapter), tmp_path)


def test_the_shipped_adapter_is_small():
    assert SHIPPED_ADAPTER.stat().st_size < 10_000_000
