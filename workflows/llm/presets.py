"""The providers that Handrail knows: how each is spoken to, and what its form says.

A preset only fills in a form. Handrail never calls an address unasked.
"""

from dataclasses import dataclass
from urllib.parse import urlsplit

AZURE_PLACEHOLDER = "RESOURCE"
EFFORTS = {"": "As the model prefers", "none": "None", "low": "Low", "medium": "Medium", "high": "High"}
_LOCAL = "“localhost” is the computer that runs Handrail."


@dataclass(frozen=True)
class Preset:
    """`api` names a module of `workflows.llm.apis`, and `price_list` a provider in `genai-prices`."""

    label: str
    about: str
    symbol: str
    base_url: str
    key_hint: str
    address_hint: str = "Leave this as it is, unless your company reaches the provider by another address."
    model_hint: str = "Choose one that can use tools."
    model_label: str = "Model"
    api: str = "chat_completions"
    api_version: str = "v1"  # as it stands in the path
    key_header: tuple[str, str] = ("Authorization", "Bearer ")  # the header, and what stands before the key in it
    price_list: str = ""
    lists_models: bool = True

    @property
    def needs_key(self) -> bool:
        """Whether the provider needs an API key. Every one that charges does."""
        return bool(self.price_list)


PRESETS = {
    "openai": Preset(
        label="OpenAI",
        about="With a key from your OpenAI account",
        symbol="cloud",
        base_url="https://api.openai.com/v1",
        key_hint="Make one at platform.openai.com, under API keys.",
        api="responses",
        price_list="openai",
    ),
    "azure": Preset(
        label="Azure OpenAI",
        about="A deployment in your company's Azure",
        symbol="building-2",
        base_url=f"https://{AZURE_PLACEHOLDER}.openai.azure.com/openai/v1/",
        address_hint=f"Replace {AZURE_PLACEHOLDER} with the name of your Azure OpenAI resource.",
        model_label="Deployment name",
        model_hint="The name that you gave the deployment, which may differ from the model's own.",
        key_hint="In the Azure portal, under your resource's Keys and Endpoint.",
        api="responses",
        price_list="azure",
        lists_models=False,  # its list is of what could be deployed
    ),
    "anthropic": Preset(
        label="Anthropic",
        about="Claude, with a key from Anthropic",
        symbol="cloud",
        base_url="https://api.anthropic.com",
        key_hint="Make one in the Claude Console, under API keys.",
        api="anthropic",
        key_header=("x-api-key", ""),
        price_list="anthropic",
    ),
    "gemini": Preset(
        label="Gemini",
        about="With a key from Google AI Studio",
        symbol="cloud",
        base_url="https://generativelanguage.googleapis.com",
        key_hint="Make one at aistudio.google.com.",
        api="gemini",
        api_version="v1beta",
        key_header=("x-goog-api-key", ""),
        price_list="google",
    ),
    "openrouter": Preset(
        label="OpenRouter",
        about="Many providers' models with one key",
        symbol="route",
        base_url="https://openrouter.ai/api/v1",
        key_hint="Make one at openrouter.ai.",
        price_list="openrouter",
    ),
    "deepseek": Preset(
        label="DeepSeek",
        about="With a key from DeepSeek",
        symbol="cloud",
        base_url="https://api.deepseek.com",
        key_hint="Make one at platform.deepseek.com.",
        price_list="deepseek",
    ),
    "mistral": Preset(
        label="Mistral",
        about="With a key from Mistral",
        symbol="cloud",
        base_url="https://api.mistral.ai/v1",
        key_hint="Make one at console.mistral.ai.",
        api="mistral",
        price_list="mistral",
    ),
    "groq": Preset(
        label="Groq",
        about="Open models, hosted by Groq",
        symbol="cloud",
        base_url="https://api.groq.com/openai/v1",
        key_hint="Make one at console.groq.com.",
        price_list="groq",
    ),
    "ollama": Preset(
        label="Ollama",
        about="Open models on your own computer",
        symbol="laptop",
        base_url="http://localhost:11434/v1",
        address_hint=_LOCAL,
        key_hint="Ollama needs none.",
    ),
    "llamacpp": Preset(
        label="llama.cpp",
        about="One model on your own server",
        symbol="server",
        base_url="http://localhost:8080/v1",
        address_hint=_LOCAL,
        model_hint="Any name will do if the server has just one model. Choose a model that can use tools.",
        key_hint="Only if the server was started with one.",
    ),
    "vllm": Preset(
        label="vLLM",
        about="Open models on your own server",
        symbol="server",
        base_url="http://localhost:8001/v1",
        address_hint=f"{_LOCAL} The port is the one that vLLM was started with.",
        model_hint="The server must be started with --enable-auto-tool-choice and the model's --tool-call-parser.",
        key_hint="Only if the server was started with one.",
    ),
    "other": Preset(
        label="Other",
        about="Any service that is OpenAI-compatible",
        symbol="plug",
        base_url="",
        address_hint="The service may call it the base URL. It usually ends in /v1.",
        key_hint="Leave it empty if the service needs none.",
    ),
}
_BY_HOST = {urlsplit(PRESETS[key].base_url).netloc: key for key in ("openai", "openrouter", "deepseek", "groq")}


def preset_at(base_url: str) -> str:
    """For a server known only by an OpenAI-compatible address: the provider there, if Handrail knows its rules."""
    return _BY_HOST.get(base_url.lower().partition("://")[2].partition("/")[0], "other")
