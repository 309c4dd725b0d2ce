"""The option that adjusts the modelled processor."""

import argparse

from replay._costs._processor import Processor, parse_processor


def add_model_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="KEY=VALUE,...",
        help="adjust the modelled processor, as in l1d=48K:12,l3=32M:16,mispredict_cycles=20",
    )


def processor_of(arguments: argparse.Namespace) -> Processor:
    return parse_processor(arguments.model)
