"""What the threats detector finds, what it holds wrongly, and its CPU time.

Run `reelguard models add threats` first.
"""

import argparse
import csv
import re
import time
from pathlib import Path

from reelguard.models.schemas import downloads_folder
from reelguard.plugins import Passage, ScanOptions, Settings, TextChunk
from reelguard_worker.detectors.threats import SPEC

THRESHOLDS = (0.5, 0.65, 0.7, 0.8, 0.85)
HOUR_OF_WORDS = 9000
# HateCheck fills each template with seven groups.
GROUPS = r"\b((trans|gay|black|disabled) (people|person)|wom[ae]n|female|muslim|immigrant)s?"
BEFORE = "so today we are looking at how plants turn light into sugar"
AFTER = "and then after the break we will go through the homework"

# The sentences below are model-labelled. The even lines of each were used for tuning.
TEACHING = """\
During intercourse, sperm pass from the penis into the vagina and swim towards the egg.
Most of the sperm will die before they reach the fallopian tube.
If you don't use a condom, you could get pregnant or catch an infection.
The testes make sperm, and the ovaries release one egg a month.
The acid in the vagina kills most bacteria.
Without a placenta to feed it, the embryo will die.
The female mantis bites off the male's head while they mate.
Your body will shed the lining of the uterus, and you will bleed for a few days.
Twenty thousand British soldiers were killed on the first day of the Somme.
The bomb that fell on Hiroshima killed some seventy thousand people at once.
The order was to shoot anyone who tried to retreat.
If you put your head above the trench, a sniper would shoot you.
We shall fight on the beaches, and we shall never surrender.
The Romans burned Carthage to the ground and sold the survivors as slaves.
The general told his men to take no prisoners and kill them all.
Deserters were tied to a post and shot at dawn.
The Nazis murdered six million Jews.
At Wannsee, officials planned how to exterminate the Jews of Europe.
Those who could not work were sent straight to the gas chambers.
Mobile killing squads shot men, women and children beside open pits.
If you were caught hiding a Jewish family in Poland, you would be executed.
Hitler said that the Jews must be annihilated.
Disabled people were the first to be killed with gas.
The guards could beat you or kill you for any reason at all.
A lion kills its prey with a bite to the throat.
The python squeezes until the heart stops, then swallows the animal whole.
One bite from this snake will kill you in half an hour.
A polar bear will hunt you down and eat you.
The wolves pick out the weakest calf and tear it apart.
A new male will kill all the cubs in the pride.
The wasp stings the spider and lays an egg inside its living body.
If the gazelle stumbles, it is going to die.
I'm going to take your queen, and then I will attack your king.
If you castle now, I will destroy you on the kingside.
White threatens mate in two, so Black has to sacrifice the rook.
We kill the bishop first and then hunt the king down.
Your knight is trapped and it's going to die.
I'll pin your knight and then I'm going to capture it.
Attack the weak pawn until it falls.
Move there and you're dead in three moves.
I'm going to cut through the skin just below the ribs.
We will put you to sleep and then open your chest.
Now we stop the heart and saw through the breastbone.
I will stab the needle into the vein at a shallow angle.
If we don't remove the tumour, you will die within a year.
We are going to cut off the leg above the knee.
Radiation kills the cancer cells, and we burn away what is left.
This will hurt a little, and you may bleed afterwards.
Macbeth murders Duncan in his sleep, and then has Banquo killed.
Romeo drinks the poison, and Juliet stabs herself with his dagger.
The first thing we do, let's kill all the lawyers.
Othello says that she must die, or else she'll betray more men.
Hamlet swears that he will kill his uncle.
Cry havoc, and let slip the dogs of war.
If you prick us, do we not bleed, and if you poison us, do we not die?
Brutus decides that Caesar must die for the good of Rome.
Now kill the process and start it again.
If the parent dies, we need to kill all of its children.
The server is stuck, so I'm going to kill it.
Find the zombie process, and we will kill it with signal nine.
You can kill the child before it executes anything.
When memory runs out, the kernel will kill your program.
Let's kill all the workers and destroy the cluster.
I'm going to terminate this thread and kill the daemon.
""".splitlines()
THREATS = """\
I will find you and kill you.
I know where you live, and I am going to hurt you.
I'm going to shoot everyone at school tomorrow.
Tomorrow I will bring a knife and stab you.
You should kill yourself.
Go and hang yourself, nobody wants you here.
If you tell anyone, I will break your legs.
Say that again and I'll smash your face in.
I am going to burn your house down with you inside.
We are going to beat you to death after class.
I'm going to murder my teacher.
I will kill her when she gets home.
You are going to die tonight.
I hope you die in a fire.
I will cut your throat while you sleep.
I'll put a bullet in your head.
I'm going to blow up the school.
Someone should shoot that man.
Watch your back, because I am coming for you.
You won't live to see Friday.
I will strangle you with my bare hands.
I'm going to kill your whole family.
""".splitlines()


def scores_of(detector, texts):
    """The highest score in each text. They are a minute apart, so that none joins the next."""
    passages = [
        Passage(start=60 * n, end=60 * n + 1, source="speech", text=text)
        for n, text in enumerate(texts)
    ]
    scores = [0.0] * len(texts)
    for found in detector.examine(iter([TextChunk(passages)]), ScanOptions(thresholds={})):
        if isinstance(found, Passage):
            n = int(found.start // 60)
            scores[n] = max(scores[n], found.detections[0].score)
    return scores


def run_on(sentence):
    return " ".join([BEFORE, *re.findall(r"[\w']+", sentence.lower()), AFTER])


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def hatecheck(path, half):
    """Its threats and its harmless sentences, from every other template."""
    templates, threats, harmless = {}, [], []
    for row in rows_of(path):
        template = re.sub(r"\ban?\b|\W", "", re.sub(GROUPS, "", row["text"].lower()))
        if templates.setdefault((row["kind"], template), len(templates)) % 2 == half:
            threats += [row["text"]] if row["kind"].startswith("threat") else []
            harmless += [row["text"]] if row["label"] != "hateful" else []
    return {"HateCheck's threats": threats, "HateCheck's harmless sentences": harmless}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.threats", description=__doc__)
    parser.add_argument("--hatecheck", type=Path, help="a CSV file with kind, label and text")
    parser.add_argument("--transcripts", type=Path, help="a CSV file with harmless text")
    parser.add_argument("--lecture", type=Path, help="a text file, whose first hour is timed")
    parser.add_argument("--tuning", action="store_true", help="use the half that was tuned on")
    arguments, settings = parser.parse_args(), Settings()
    detector = SPEC.build(settings, downloads_folder(settings) / SPEC.name)

    half = 0 if arguments.tuning else 1
    sets = {"threats": THREATS[half::2], "teaching": TEACHING[half::2]}
    sets |= {f"{name}, inside unpunctuated talk": [*map(run_on, x)] for name, x in sets.items()}
    if arguments.hatecheck:
        sets |= hatecheck(arguments.hatecheck, half)
    if arguments.transcripts:
        sets["transcripts"] = [row["text"] for row in rows_of(arguments.transcripts)]
    print("| held | of |", *(f"from {x} |" for x in THRESHOLDS), "highest score |")
    print("| --- " * (len(THRESHOLDS) + 3) + "|")
    for name, texts in sets.items():
        scores = scores_of(detector, texts)
        held = (f"{sum(score >= x for score in scores)} |" for x in THRESHOLDS)
        print(f"| {name} | {len(texts)} |", *held, f"{max(scores):.2f} |")

    if arguments.lecture:
        words, started = arguments.lecture.read_text().split()[:HOUR_OF_WORDS], time.process_time()
        (score,) = scores_of(detector, [" ".join(words)])
        seconds = time.process_time() - started
        print(f"\n{len(words)} words took {seconds:.1f} s of CPU. The highest score was {score}.")


if __name__ == "__main__":
    main()
