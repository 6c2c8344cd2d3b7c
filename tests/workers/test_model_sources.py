import pytest

from config.section import ConfigError
from config.settings import load_settings
from pipeline.workers.embedded.importing import chat_format
from pipeline.workers.embedded.source import DEFAULT, Source

BUILDS = ["README.md", "m-Q4_K_M.gguf", "m-Q8_0.gguf", "mmproj-Q4_K_M.gguf", "big/m-F16.gguf"]


def test_one_gguf_build_is_chosen():
    assert DEFAULT.choose(BUILDS) == ["m-Q4_K_M.gguf"]
    assert Source("owner/m:q8_0").choose(BUILDS) == ["m-Q8_0.gguf"]
    with pytest.raises(ConfigError, match="Choose one of m-Q4_K_M"):
        Source("owner/m:Q2_K").choose(BUILDS)


def test_only_weights_and_their_settings_are_fetched():
    present = ["config.json", "model.safetensors", "onnx/model.onnx", "training_args.bin"]
    assert Source("owner/m").choose(present) == ["model.safetensors", "config.json"]


@pytest.mark.parametrize(("name", "advice"), [("", "holds no model"), ("absent", "Cannot read")])
def test_a_folder_with_no_model_is_named(tmp_path, name, advice):
    with pytest.raises(ConfigError, match=advice):
        Source(str(tmp_path / name)).local_files()


def test_new_weights_in_the_same_folder_are_a_new_model(tmp_path):
    (tmp_path / "m.gguf").write_text("old")
    before = Source(str(tmp_path)).ollama_name()
    (tmp_path / "m.gguf").write_text("newer")
    assert Source(str(tmp_path)).ollama_name() != before


def test_a_folder_is_relative_to_the_config_file(tmp_path):
    (tmp_path / "models/mine").mkdir(parents=True)
    (file := tmp_path / "config.toml").write_text('[embedded]\nmodel = "models/mine"')
    assert load_settings(file).embedded.model == str(tmp_path / "models/mine")


def test_the_template_follows_the_tokenizer(tmp_path):
    def template(tokens):
        (file := tmp_path / "tokenizer_config.json").write_text(tokens)
        return chat_format([file]).get("template")

    assert template("[INST]") is None
    assert ".Tools" not in template("<|im_start|>")
    assert ".Tools" in template("<|im_start|> <tool_call>")
