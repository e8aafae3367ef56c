"""Reads from slice headers which frames a frame is predicted from, so that B-frames can be skipped.

Only the usual forms of each header are followed. Anything else means that nothing is skipped.
"""
