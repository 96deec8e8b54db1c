"""Summarise support tickets with a language model."""

import os

from flask import Flask, request
from openai import OpenAI

app = Flask(__name__)
client = OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "not-set"))


@app.get("/health")
def health():
    return {"status": "ok"}


@app.post("/summary")
def summary():
    messages = [{"role": "user", "content": f"Summarise this ticket:\n{request.json['text']}"}]
    reply = client.chat.completions.create(model="gpt-4o-mini", messages=messages)
    return {"summary": reply.choices[0].message.content}


if __name__ == "__main__":
    print(app.test_client().get("/health").json)
