"""Loopback stand-ins for model providers. Each answers in its provider's format and refuses what the provider refuses.

A comment names the source of each rule. "Reported" means that the provider's users quote the error in public code or
bug reports. Messages are shortened, and approximate where a source gives only the rule or the status, so a client
should not match them whole. Prices and limits in the model lists are examples. No hosted service was called.
"""

from .anthropic import Anthropic
from .base import Call, Seen, StandIn, Turn
from .chat import DeepSeek, Groq, LlamaCpp, Mistral, Ollama, OpenRouter, Other, Vllm
from .gemini import Gemini
from .responses import Azure, OpenAI

__all__ = ["STAND_INS", "Call", "Seen", "StandIn", "Turn"]

STAND_INS = {
    "openai": OpenAI,
    "azure": Azure,
    "anthropic": Anthropic,
    "gemini": Gemini,
    "openrouter": OpenRouter,
    "deepseek": DeepSeek,
    "mistral": Mistral,
    "groq": Groq,
    "ollama": Ollama,
    "llamacpp": LlamaCpp,
    "vllm": Vllm,
    "other": Other,
}
